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

Step::Step(std::shared_ptr<Schedule> schedule, uint64_t number, int64_t first_pack, int64_t end_pack)
    : schedule_(std::move(schedule)), number_(number), first_pack_(first_pack), end_pack_(end_pack) {}

int64_t Step::in_schedule(int64_t index) const {
  if (index < 0 || index >= num_packs()) fail<Error>("there is no pack {} in a step of {}.", index, num_packs());
  return first_pack_ + index;
}

PackSize Step::size() const {
  PackSize total;
  for (int64_t i = 0; i < num_packs(); ++i) total = total + pack_size(i);
  return total;
}

PackSize Step::pack_size(int64_t index) const { return (*schedule_)[in_schedule(index)].size; }
std::span<const Draw> Step::draws(int64_t index) const { return (*schedule_)[in_schedule(index)].draws; }
int64_t Step::predicted_bytes(int64_t index) const { return (*schedule_)[in_schedule(index)].predicted_bytes; }
int64_t Step::prefetched_bytes(int64_t index) const { return (*schedule_)[in_schedule(index)].prefetched_bytes; }
Pack Step::pack(int64_t index, bool may_prefetch) const { return schedule_->collate(in_schedule(index), may_prefetch); }
bool Step::streams(int64_t index) const { return (*schedule_)[in_schedule(index)].streams; }
const BatchOptions& Step::options() const { return schedule_->options(); }
const Examples& Step::examples() const { return schedule_->examples(); }

Step Step::only(int64_t index) const { return {schedule_, number_, in_schedule(index), in_schedule(index) + 1}; }

Step Step::repacked(int64_t first_pack, const Fits& fits) const {
  schedule_->drop_prefetched();
  const std::shared_ptr<Schedule> schedule = schedule_->empty_copy();
  for (int64_t i = in_schedule(first_pack); i < end_pack_; ++i) {
    const PlannedPack& pack = (*schedule_)[i];
    const auto of_step = pack.of_step ? pack.of_step : std::make_shared<std::vector<Draw>>(pack.draws);
    for (PlannedPack& piece : pack_step(examples(), pack.draws, fits)) {
      piece.streams = pack.streams;
      piece.of_step = of_step;
      schedule->add(std::move(piece), pack.step);
    }
  }
  return {schedule, number_, 0, schedule->size()};
}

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
  for (Message& rank : gather_to_all(Message().put_all(oversized_)))  // their budgets may differ
    std::ranges::copy(rank.take_all<int64_t>(), std::back_inserter(oversized_));
  std::ranges::sort(oversized_);
  oversized_.erase(std::ranges::unique(oversized_).begin(), oversized_.end());
  if (Ranks::count() > 1) dealer_ = std::make_shared<Dealer>(*examples_, byte_cap_.get());
}

bool Loader::streams(const PackSize& size, size_t draws) const {
  const bool is_lone = examples_->share_a_graph();
  if (!is_lone && (draws > 1 || options_.oversize != Oversize::stream || examples_->samples_neighbors())) return false;
  return !fits_without_streaming(size, options_) || (byte_cap_ && byte_cap_->streams(size, is_lone));
}

/// The draws of a step, and the end of them among the epoch's.
struct Loader::Cut {
  int64_t end;
  std::vector<Draw> draws{};
};

std::vector<Loader::Cut> Loader::cut_into_steps(std::span<const int64_t> drawn, int64_t draws_done,
                                                const Fits& fits) const {
  const auto is_kept = [&](int64_t example) { return !std::ranges::binary_search(oversized_, example); };
  std::vector<int64_t> ends;
  if (options_.size.fills()) {
    ends = fill_steps(*examples_, drawn, draws_done, Ranks::count(), is_kept, fits);
    ends = first_ranks(Message().put_all(ends)).take_all<int64_t>();
  } else {
    // Steps are cut before anything is skipped, so that a skip does not move the other examples.
    const int64_t limit = options_.size.limit(std::ssize(drawn), *examples_);
    for (int64_t first = 0; first < std::ssize(drawn); first += limit)
      ends.push_back(std::min(first + limit, std::ssize(drawn)));
  }
  std::vector<Cut> cuts;
  for (int64_t first = 0; const int64_t end : ends) {
    Cut& cut = cuts.emplace_back(Cut{end});
    cut.draws.reserve(end > draws_done ? end - first : 0);
    for (int64_t i = first; i < end && end > draws_done; ++i) {
      if (is_kept(drawn[i])) cut.draws.push_back({drawn[i], i - first});
    }
    first = end;
  }
  return cuts;
}

Epoch Loader::epoch(int64_t index, int64_t draws_done) const {
  const std::vector<int64_t> drawn =
      draw_epoch(*examples_, sampler_.get(), RandomKey(seed_).with("sampler").with(index));
  const int64_t room = byte_cap_ ? byte_cap_->room() : 0;
  const Fits fits = [&](const PackSize& size) {
    return fits_counts(size, options_) && (!byte_cap_ || byte_cap_->peak(size) <= room);
  };

  Epoch epoch;
  epoch.skipped_ =
      std::ranges::count_if(drawn, [&](int64_t example) { return std::ranges::binary_search(oversized_, example); });
  const auto schedule = std::make_shared<Schedule>(examples_, options_, byte_cap_);
  uint64_t next_number = static_cast<uint64_t>(index) << 32U;
  for (Cut& cut : cut_into_steps(drawn, draws_done, fits)) {
    const uint64_t number = next_number++;
    if (cut.draws.empty()) continue;
    const int64_t ranks = !dealer_                     ? 0
                          : examples_->share_a_graph() ? 1
                                                       : std::min(std::ssize(cut.draws), Ranks::count());
    std::vector<PlannedPack> packs =
        dealer_ ? pack_step(*examples_, dealer_->hand_of(Ranks::own(), Ranks::count(), *examples_, cut.draws), fits)
                : pack_step(*examples_, cut.draws, fits);
    const bool is_split = packs.size() > 1 || ranks > 1;
    const auto of_step = is_split && examples_->samples_neighbors()
                             ? std::make_shared<std::vector<Draw>>(std::move(cut.draws))
                             : nullptr;
    const int64_t first = schedule->size();
    for (PlannedPack& pack : packs) {
      pack.of_step = of_step;
      pack.streams = streams(pack.size, pack.draws.size());
      schedule->add(std::move(pack), RandomKey(seed_).with("packs").with(number));
    }
    Step& step = epoch.steps_.emplace_back(Step(schedule, number, first, schedule->size()));
    step.draws_so_far_ = cut.end;
    step.ranks_ = ranks;
  }
  if (options_.prefetch) schedule->plan_prefetch(room);
  return epoch;
}

}  // namespace graphfit
