#pragma once

#include "graphfit/nn/model.h"
#include "graphfit/train/loss.h"

namespace graphfit {

/// Shows a loss the scores alone, with 1 and 0 as their targets, and adds the head's penalty. Evaluation has ranks in
/// place of scores, and its loss is their mean logarithm. The model must outlive it.
Objective ranking_objective(Objective loss, const Model& model, bool has_penalty);

}  // namespace graphfit
