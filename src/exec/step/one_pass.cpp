// The routes `whole` and `sampled`.

#include "exec/step/step_run.h"

namespace graphfit {

StepRun::Ran StepRun::run_whole(bool samples) {
  if (mode_ != Mode::evaluate) runner_.enter(samples ? "sampling neighbours" : "collation");
  const Pack pack = step_.pack_on(runner_.residents(), next_, /*may_prefetch=*/true);
  if (mode_ == Mode::train && is_split()) runner_.split_dependence().try_stages(pack);
  PackReport report{step_.pack_size(next_), step_.predicted_bytes(next_)};
  const bool measures = ledger_ && mode_ != Mode::replay;
  const int64_t before = measures ? ledger_->memory().used() : 0;
  if (measures) ledger_->memory().take_peak_used();
  const PassResult pass = runner_.run(pack, mode_, step_.number());
  if (measures) {
    const int64_t own_data = ledger_->costs(mode_).input(report.size);
    report.measured_bytes = ledger_->memory().take_peak_used() - before + own_data;
    ledger_->observe(mode_, report.size, report.measured_bytes);
  }
  const std::span<const Draw> draws = step_.draws(next_);
  record(report, nodes_and_edges(pack), pass.loss);
  return {pass.outputs, [pack] { return Pack(pack); }, draws};
}

}  // namespace graphfit
