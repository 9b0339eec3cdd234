#pragma once

#include "tasks/links/link_prediction.h"

namespace graphfit {

/// `link_prediction` under `data.edges.time`: will this source link to this target at that time?
///
/// Each edge is such a question, and so is each of its negatives, which has another target. The questions become a
/// related table that links to both ends, so each sees only edges from before its time.
class TimedLinks final : public LinkPrediction {
 public:
  Level level() const override { return Level::node; }

  PreparedData prepare(const Dataset& dataset, const DataOptions& options, Schema schema, bool fits,
                       uint64_t seed) const override;
  Unlabelled prepare_unlabelled(const Dataset& dataset, const DataOptions& options, Schema schema,
                                const UnlabelledOptions& wanted) const override;
  void check_job(const Config& /*config*/, const PreparedData& /*data*/,
                 const std::string& /*dataset*/) const override {}
};

}  // namespace graphfit
