#pragma once

#include "graphfit/data/options.h"
#include "graphfit/data/schema.h"

// `labels` has a row for each node, edge or graph: int32 [rows] for classes and texts, with -1 for none, and otherwise
// float32 [rows, outputs], with NaN for none.

namespace graphfit {

/// The target columns, with their classes or widths.
std::vector<Schema::Feature> choose_targets(const Dataset& dataset, const DataOptions& options, Task task);

Tensor encode_labels(const Dataset& dataset, const Schema& schema);

/// Fills in the class counts, or the targets' means and deviations. `is_training` is a bool for each row.
void fit_targets(Schema& schema, const Tensor& labels, const Tensor& is_training);

/// bool [rows]
Tensor is_labelled(const Tensor& labels);

/// int32 [rows] The groups that a split shares out evenly: classes, or deciles of the first target. -1 is unlabelled.
Tensor strata_of(const Tensor& labels, TargetKind kind);

}  // namespace graphfit
