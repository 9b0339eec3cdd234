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

std::vector<int64_t> fill_steps(const Examples& examples, std::span<const int64_t> drawn, int64_t forced_end,
                                int64_t packs_per_step, const std::function<bool(int64_t example)>& is_kept,
                                const Fits& fits) {
  std::vector<int64_t> ends;
  PackSize open;
  int64_t packs = 0;  // in the step, the open one included
  const auto end_step = [&](int64_t end) {
    if (std::exchange(packs, 0) > 0) ends.push_back(end);
  };
  for (int64_t i = 0; i < std::ssize(drawn); ++i) {
    if (i == forced_end) end_step(i);
    if (!is_kept(drawn[i])) continue;
    const PackSize size = examples.size(drawn[i]);
    if (packs == 0 || (!examples.share_a_graph() && !fits(open + size))) {
      if (packs == packs_per_step) end_step(i);
      open = examples.shared_size();
      ++packs;
    }
    open = open + size;
  }
  end_step(std::ssize(drawn));
  return ends;
}

}  // namespace graphfit
