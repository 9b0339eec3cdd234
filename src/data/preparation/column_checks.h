#pragma once

// Warnings about how a schema uses the columns of its dataset.

#include "graphfit/data/learning_task.h"

namespace graphfit {

/// Names each column that is no input or target, and that no option mentions. `also_read` are such as a sampler's.
void warn_of_unread_columns(const Dataset& dataset, const DataOptions& options, const Schema& schema,
                            std::vector<std::string> also_read);

/// The features that alone nearly give a target. `targets` are as `LearningTask::encode_targets` gives them.
std::vector<std::string> find_leaks(const Dataset& dataset, const std::vector<Schema::Feature>& features,
                                    const Schema& of_targets, const Tensor& targets, const Tensor& is_training);

}  // namespace graphfit
