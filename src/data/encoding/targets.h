#pragma once

#include "graphfit/data/learning_task.h"

// `targets` are as `LearningTask::encode_targets` gives them.
namespace graphfit {

/// `family` is the end of the names of a task and its kin on other levels, such as "_regression". It may be empty.
const Column& find_target(const Dataset& dataset, const std::string& name, Level level, std::string_view family);

/// A target for each of `options.target`, as wide as its column. Words are refused unless `type` is categorical.
std::vector<Schema::Feature> number_targets(const Dataset& dataset, const DataOptions& options, Level level,
                                            std::string_view family, ColumnType type = ColumnType::numeric);

/// float32 [rows, outputs] Each target's column as `read` gives it, side by side.
Tensor read_targets(const Dataset& dataset, const Schema& schema, Tensor (*read)(const Dataset&, const Column&));

/// Fills in the targets' means, and returns their deviations.
std::vector<double> fit_means(Schema& schema, const Tensor& targets, const Tensor& is_training);

/// Whether a class has a name such as "unknown".
bool means_unlabelled(const std::string& name);

/// bool [rows]
Tensor is_labelled(const Tensor& targets);

/// A name for each number of the targets, after `prefix`.
std::vector<std::string> target_names(const Schema& schema, std::string_view prefix);

}  // namespace graphfit
