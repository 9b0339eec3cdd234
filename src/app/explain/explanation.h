#pragma once

#include "app/stored_run.h"
#include "graphfit/app/explain.h"
#include "graphfit/train/trainer.h"

namespace graphfit {

/// `explain`, on the data that `choose_data` has the run read.
Explanation explain_stored(const std::filesystem::path& run, const std::function<void(StoredRun&)>& choose_data,
                           const ExplainOptions& options, const Registry& registry);

/// Each column's share of the attributions' sizes, over some held-out examples, falling. It is empty where there is
/// nothing to compare, or where the task, the model's size or the budget does not allow it.
std::vector<Explanation::Part> important_columns(const Trainer& trainer);

}  // namespace graphfit
