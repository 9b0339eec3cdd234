#include "graphfit/batching/loader.h"

#include <algorithm>
#include <numeric>

#include "batching/count_caps.h"
#include "batching/dealer.h"
#include "batching/schedule.h"
#include "core/fail.h"
#include "ranks/collectives.h"

namespace graphfit {
namespace {

std::vector<int64_t> draw_epoch(const Examples& examples, const Sampler* sampler, RandomKey key) {
  if (sampler == nullptr) {
    std::vector<int64_t> in_order(examples.count());
    std::iota(in_order.begin(), in_order.end(), 0);
    return in_order;
  }
  std::vector<int64_t> drawn = sampler->draw(key);
  for (const int64_t example : drawn) {
    if (example < 0 || example >= examples.count()) {
      fail("the sampler drew example {}, but they run from 0 to {}.", example, examples.count() - 1);
    }
  }
  return drawn;
}

}  // namespace

Loader::Loader(std::shared_ptr<const Examples> examples, std::shared_ptr<const Sampler> sampler,
               const BatchOptions& options, uint64_t seed, std::shared_ptr<const ByteCap> byte_cap)
    : examples_(std::move(examples)),
      sampler_(std::move(sampler)),
      options_(options),
      seed_(seed),
      byte_cap_(std::move(byte_cap)) {
  check_options(options_, "batch");
  oversized_ = find_oversized(*examples_, options_);
  const bool asks_cap = byte_cap_ && !examples_->share_a_graph();
  for (int64_t example = 0; asks_cap && example < examples_->count(); ++example) {
    const PackSize size = examples_->size(example);
    if (!fits_counts(size, options_) || !byte_cap_->rules_out(size)) continue;
    if (options_.oversize != Oversize::skip || std::ssize(oversized_) + 1 == examples_->count()) {
      fail<DoesNotFit>("{} ({}) does not fit the memory budget.\nRaise memory.budget.", examples_->name(example),
                       describe_size(size));
    }
    oversized_.push_back(example);
  }
  oversized_ = of_all_ranks(oversized_);  // their budgets may differ
  std::ranges::sort(oversized_);
  oversized_.erase(std::ranges::unique(oversized_).begin(), oversized_.end());
  if (Ranks::count() > 1) dealer_ = std::make_shared<Dealer>(*examples_, byte_cap_.get());
}

bool Loader::streams(const PackSize& size, size_t draws) const {
  const bool is_lone = examples_->share_a_graph();
  if (!is_lone && (draws > 1 || options_.oversize != Oversize::stream || examples_->samples_neighbors())) return false;
  return !fits_without_streaming(size, options_) || (byte_cap_ && byte_cap_->streams(size, is_lone));
}

bool Loader::skips(int64_t example) const { return std::ranges::binary_search(oversized_, example); }

std::vector<int64_t> Loader::ends_of_steps(std::span<const int64_t> drawn, int64_t draws_done, const Fits& fits) const {
  std::vector<int64_t> ends;
  if (options_.size.fills()) {
    const auto is_kept = [&](int64_t example) { return !skips(example); };
    ends = fill_steps(*examples_, drawn, draws_done, Ranks::count(), is_kept, fits);
    return first_ranks(Message().put_all(ends)).take_all<int64_t>();
  }
  // Steps are cut before anything is skipped, so that a skip does not move the other examples.
  const int64_t limit = options_.size.limit(std::ssize(drawn), *examples_);
  for (int64_t first = 0; first < std::ssize(drawn); first += limit)
    ends.push_back(std::min(first + limit, std::ssize(drawn)));
  return ends;
}

Epoch Loader::epoch(int64_t index, int64_t draws_done) const {
  const std::vector<int64_t> drawn =
      draw_epoch(*examples_, sampler_.get(), RandomKey(seed_).with("sampler").with(index));
  const int64_t room = byte_cap_ ? byte_cap_->room() : 0;
  const int64_t room_when_split = byte_cap_ ? byte_cap_->room_when_split() : 0;
  const auto within = [&](int64_t bytes) -> Fits {
    return [this, bytes](const PackSize& size) {
      return fits_counts(size, options_) && (!byte_cap_ || byte_cap_->peak(size) <= bytes);
    };
  };
  const Fits fits = within(room);
  const auto packs_of = [&](std::span<const Draw> draws) {
    std::vector<PlannedPack> packs = pack_step(*examples_, draws, fits);
    return packs.size() > 1 && room_when_split < room ? pack_step(*examples_, draws, within(room_when_split)) : packs;
  };

  Epoch epoch;
  epoch.skipped_ = std::ranges::count_if(drawn, [&](int64_t example) { return skips(example); });
  const auto schedule = std::make_shared<Schedule>(examples_, options_, byte_cap_);
  uint64_t next_number = static_cast<uint64_t>(index) << 32U;
  for (int64_t next = 0; const int64_t end : ends_of_steps(drawn, draws_done, fits)) {
    const int64_t start = std::exchange(next, end);
    const uint64_t number = next_number++;
    if (end <= draws_done) continue;
    std::vector<Draw> draws;
    draws.reserve(end - start);
    for (int64_t i = start; i < end; ++i) {
      if (!skips(drawn[i])) draws.push_back({drawn[i], i - start});
    }
    if (draws.empty()) continue;
    const int64_t ranks = !dealer_ ? 0 : examples_->share_a_graph() ? 1 : std::min(std::ssize(draws), Ranks::count());
    std::vector<PlannedPack> packs =
        dealer_ ? packs_of(dealer_->hand_of(Ranks::own(), Ranks::count(), *examples_, draws)) : packs_of(draws);
    const bool is_split = packs.size() > 1 || ranks > 1;
    const bool reads_step = examples_->samples_neighbors() || examples_->trains_a_ranking();
    const auto of_step = is_split && reads_step ? std::make_shared<std::vector<Draw>>(std::move(draws)) : nullptr;
    const int64_t first = schedule->size();
    for (PlannedPack& pack : packs) {
      pack.of_step = of_step;
      pack.streams = streams(pack.size, pack.draws.size());
      schedule->add(std::move(pack), RandomKey(seed_).with("packs").with(number));
    }
    Step& step = epoch.steps_.emplace_back(Step(schedule, number, first, schedule->size()));
    step.draws_so_far_ = end;
    step.ranks_ = ranks;
  }
  if (options_.prefetch) schedule->plan_prefetch(room);
  return epoch;
}

}  // namespace graphfit
