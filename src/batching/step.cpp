#include "batching/planned_step.h"
#include "core/fail.h"

namespace graphfit {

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
Pack Step::pack(int64_t index) const { return schedule_->collate(in_schedule(index), /*may_prefetch=*/true); }
const Examples& Step::examples() const { return schedule_->examples(); }

PlannedStep PlannedStep::repacked(int64_t first_pack, const Fits& fits) const {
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
  return PlannedStep(Step(schedule, number_, 0, schedule->size()));
}

}  // namespace graphfit
