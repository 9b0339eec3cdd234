#include "graphfit/batching/loader.h"

#include <algorithm>
#include <numeric>

#include "batching/count_caps.h"
#include "batching/schedule.h"
#include "core/fail.h"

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
  if (!byte_cap_ || examples_->share_a_graph()) return;
  for (int64_t example = 0; example < examples_->count(); ++example) {
    const PackSize size = examples_->size(example);
    if (!fits_counts(size, options_) || !byte_cap_->rules_out(size)) continue;
    if (options_.oversize != Oversize::skip || std::ssize(oversized_) + 1 == examples_->count()) {
      fail<DoesNotFit>("{} ({}) does not fit the memory budget.\nRaise memory.budget.", examples_->name(example),
                       describe_size(size));
    }
    oversized_.push_back(example);
  }
  std::ranges::sort(oversized_);
}

bool Loader::streams(const PackSize& size, size_t draws) const {
  const bool is_lone = examples_->share_a_graph();
  if (!is_lone && (draws > 1 || options_.oversize != Oversize::stream || examples_->samples_neighbors())) return false;
  return !fits_without_streaming(size, options_) || (byte_cap_ && byte_cap_->streams(size, is_lone));
}

Epoch Loader::epoch(int64_t index) const {
  std::vector<int64_t> drawn = draw_epoch(*examples_, sampler_.get(), RandomKey(seed_).with("sampler").with(index));
  const auto is_oversized = [&](int64_t example) { return std::ranges::binary_search(oversized_, example); };
  const int64_t room = byte_cap_ ? byte_cap_->room() : 0;
  const Fits fits = [&](const PackSize& size) {
    return fits_counts(size, options_) && (!byte_cap_ || byte_cap_->peak(size) <= room);
  };

  Epoch epoch;
  epoch.skipped_ = std::ranges::count_if(drawn, is_oversized);
  const auto schedule = std::make_shared<Schedule>(examples_, options_, byte_cap_);
  uint64_t number = static_cast<uint64_t>(index) << 32U;
  const auto add_step = [&](std::vector<PlannedPack> packs) {
    const int64_t first = schedule->size();
    const auto of_step =
        packs.size() > 1 && examples_->samples_neighbors() ? std::make_shared<std::vector<Draw>>() : nullptr;
    for (PlannedPack& pack : packs) {
      if (of_step) of_step->insert(of_step->end(), pack.draws.begin(), pack.draws.end());
      pack.of_step = of_step;
      pack.streams = streams(pack.size, pack.draws.size());
      schedule->add(std::move(pack), RandomKey(seed_).with("packs").with(number));
    }
    if (!packs.empty()) epoch.steps_.push_back(Step(schedule, number, first, schedule->size()));
    ++number;
  };

  if (options_.size.fills()) {
    std::erase_if(drawn, is_oversized);
    for (PlannedPack& pack : fill_packs(*examples_, drawn, fits)) add_step({std::move(pack)});
  } else {
    // Steps are cut before anything is skipped, so that a skip does not move the other examples.
    const int64_t limit = options_.size.limit(std::ssize(drawn), *examples_);
    for (int64_t first = 0; first < std::ssize(drawn); first += limit) {
      std::vector<Draw> draws;
      draws.reserve(limit);
      for (int64_t i = first; i < std::min(first + limit, std::ssize(drawn)); ++i) {
        if (!is_oversized(drawn[i])) draws.push_back({drawn[i], i - first});
      }
      add_step(pack_step(*examples_, draws, fits));
    }
  }
  if (options_.prefetch) schedule->plan_prefetch(room);
  return epoch;
}

}  // namespace graphfit
