#pragma once

// From a model's outputs to the rows and columns that a user reads.

#include <ostream>

#include "data/unlabelled.h"
#include "graphfit/app/predict.h"

namespace graphfit {

void name_rows(Predictions& predictions, const Dataset& dataset, const Unlabelled& input);

void set_embeddings(Predictions& predictions, const Tensor& outputs);
void set_outputs(Predictions& predictions, const Tensor& outputs, const Schema& schema);

/// From the probabilities.
void choose_labels(Predictions& predictions, TargetKind kind);

std::string to_csv(const Predictions& predictions);

}  // namespace graphfit
