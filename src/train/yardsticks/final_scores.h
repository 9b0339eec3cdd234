#pragma once

#include "train/job.h"

namespace graphfit {

/// For a resumed run whose best score came from an early release, which took another class as positive, or other
/// negatives.
void rescore_best_epoch(Job& job);

/// Scores the weights that the job's model has, beside their yardsticks, and fits the schema's decisions to the
/// validation split. `visit` sees the test split or, if there is none, the validation split. All ranks call it.
void score_at_end(Job& job, Summary& summary,
                  const std::function<void(const Tensor& outputs, const Tensor& targets)>& visit);

}  // namespace graphfit
