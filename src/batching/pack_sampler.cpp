#include "batching/pack_sampler.h"

#include <queue>

#include "batching/count_caps.h"
#include "batching/packer.h"
#include "batching/sized_examples.h"

namespace graphfit {
namespace {

int64_t next_multiple(int64_t count, int64_t of) { return (count + of - 1) / of * of; }

BatchOptions without_streaming(const Examples& examples, const BatchOptions& options) {
  find_oversized(examples, options, "its data is held elsewhere");  // whose refusal then does not offer it
  return options;
}

PackSampler::Batches divided_into(const PackSampler::Batches& packs, int64_t count) {
  std::vector<int64_t> pieces(packs.size(), 1);
  std::priority_queue<std::pair<double, size_t>> by_piece_size;
  for (size_t i = 0; i < packs.size(); ++i) by_piece_size.emplace(packs[i].size(), i);
  for (int64_t made = std::ssize(packs); made < count && by_piece_size.top().first > 1; ++made) {
    const size_t fullest = by_piece_size.top().second;
    by_piece_size.pop();
    by_piece_size.emplace(static_cast<double>(packs[fullest].size()) / static_cast<double>(++pieces[fullest]), fullest);
  }
  PackSampler::Batches batches;
  batches.reserve(count);
  for (size_t i = 0; i < packs.size(); ++i) {
    const auto start_of = [&](int64_t piece) { return packs[i].begin() + piece * std::ssize(packs[i]) / pieces[i]; };
    for (int64_t piece = 0; piece < pieces[i]; ++piece) batches.emplace_back(start_of(piece), start_of(piece + 1));
  }
  for (size_t repeated = 0; std::ssize(batches) < count; ++repeated) batches.push_back(batches[repeated]);
  return batches;
}

}  // namespace

PackSampler::PackSampler(const std::shared_ptr<const Examples>& examples, std::shared_ptr<const Sampler> sampler,
                         const BatchOptions& options, uint64_t seed, int64_t ranks)
    : loader_(examples, std::move(sampler), without_streaming(*examples, options), seed), ranks_(ranks) {
  constexpr int64_t surveyed_epochs = 8;
  for (int64_t index = 0; index < surveyed_epochs; ++index)
    usual_packs_ = std::max(usual_packs_, next_multiple(std::ssize(packs_of(index)), ranks_));
}

PackSampler::Batches PackSampler::packs_of(int64_t index) const {
  Batches packs;
  for (const Step& step : loader_.epoch(index)) {
    for (int64_t pack = 0; pack < step.num_packs(); ++pack) packs.push_back(examples_of(step.draws(pack)));
  }
  return packs;
}

void PackSampler::tighten(Batches& packs) const {
  const BatchOptions& options = loader_.options();
  const int64_t most_examples = options.size.fills() ? INT64_MAX : options.size.limit(INT64_MAX, loader_.examples());
  const Fits fits = [&](const PackSize& size) { return size.graphs <= most_examples && fits_counts(size, options); };
  for (int64_t tail = 2; std::ssize(packs) > usual_packs_ && tail / 2 < std::ssize(packs); tail *= 2) {
    const int64_t kept = std::max<int64_t>(std::ssize(packs) - tail, 0);
    std::vector<int64_t> examples;
    for (const auto& pack : std::span(packs).subspan(kept)) examples.insert(examples.end(), pack.begin(), pack.end());
    const std::vector<PlannedPack> tight = pack_step(loader_.examples(), draws_of(examples), fits);
    if (kept + std::ssize(tight) > usual_packs_) continue;
    packs.resize(kept);
    for (const PlannedPack& pack : tight) packs.push_back(examples_of(pack.draws));
  }
}

PackSampler::Batches PackSampler::epoch(int64_t index, int64_t rank) const {
  Batches packs = packs_of(index);
  if (packs.empty()) return {};
  tighten(packs);
  packs = divided_into(packs, std::max(usual_packs_, next_multiple(std::ssize(packs), ranks_)));
  Batches own;
  for (int64_t i = rank; i < std::ssize(packs); i += ranks_) own.push_back(std::move(packs[i]));
  return own;
}

}  // namespace graphfit
