#pragma once

#include "graphfit/data/options.h"
#include "graphfit/data/schema.h"

namespace graphfit {

/// The target column, with its classes as categories.
Column choose_target(const Dataset& dataset, const DataOptions& options, Task task);

/// int32 [rows] Each row's class in `target`, or -1 where it has no label.
Tensor encode_labels(const Dataset& dataset, const Column& target);

/// The feature columns, with their categories and means. `is_training` is a bool for each row at the target's level.
std::vector<Schema::Feature> choose_features(const Dataset& dataset, const DataOptions& options, const Column& target,
                                             const Tensor& is_training);

/// Edge columns named `weight` and `type` have attributes of their own, and are not among the edge features.
bool is_edge_weight(const Schema::Feature& feature);
bool is_relation_type(const Schema::Feature& feature);

/// The attributes that models read (see features.h), in place of the dataset's columns.
Attributes encode_features(const Dataset& dataset, const Schema& schema);

}  // namespace graphfit
