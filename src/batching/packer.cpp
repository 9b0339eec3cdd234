#include "batching/packer.h"

#include <algorithm>

namespace graphfit {

std::vector<PlannedPack> pack_step(const Examples& examples, std::span<const Draw> draws, const Fits& fits) {
  if (draws.empty()) return {};
  PackSize whole = examples.shared_size();
  for (const Draw& draw : draws) whole = whole + examples.size(draw.example);
  if (examples.share_a_graph() || fits(whole)) return {{{draws.begin(), draws.end()}, whole}};

  // Nodes, edges and tokens are on different scales, so each counts by its share of the step.
  const auto share = [&](const PackSize& size) {
    return static_cast<double>(size.nodes) / static_cast<double>(whole.nodes + 1) +
           static_cast<double>(size.edges) / static_cast<double>(whole.edges + 1) +
           static_cast<double>(size.tokens) / static_cast<double>(whole.tokens + 1);
  };
  std::vector<std::pair<Draw, PackSize>> sized;
  sized.reserve(draws.size());
  for (const Draw& draw : draws) sized.emplace_back(draw, examples.size(draw.example));
  std::ranges::stable_sort(sized, std::greater{}, [&](const auto& item) { return share(item.second); });

  constexpr ptrdiff_t open_packs = 64;  // older packs are not tried again, which keeps a huge step linear
  std::vector<PlannedPack> packs;
  std::pair<PackSize, ptrdiff_t> last{{}, 0};  // a size, and the first pack that had room for it
  for (const auto& item : sized) {
    const ptrdiff_t first = std::max(std::ssize(packs) - open_packs, item.second == last.first ? last.second : 0);
    auto pack = std::find_if(packs.begin() + first, packs.end(),
                             [&](const PlannedPack& open) { return fits(open.size + item.second); });
    if (pack == packs.end()) pack = packs.insert(pack, {{}, examples.shared_size()});
    last = {item.second, pack - packs.begin()};
    pack->draws.push_back(item.first);
    pack->size = pack->size + item.second;
  }
  for (PlannedPack& pack : packs) std::ranges::sort(pack.draws, {}, &Draw::position);
  return packs;
}

std::vector<PlannedPack> fill_packs(const Examples& examples, std::span<const int64_t> drawn, const Fits& fits) {
  std::vector<PlannedPack> packs;
  for (const int64_t example : drawn) {
    const PackSize size = examples.size(example);
    if (packs.empty() || (!examples.share_a_graph() && !fits(packs.back().size + size)))
      packs.push_back({{}, examples.shared_size()});
    PlannedPack& pack = packs.back();
    pack.draws.push_back({example, std::ssize(pack.draws)});
    pack.size = pack.size + size;
  }
  return packs;
}

}  // namespace graphfit
