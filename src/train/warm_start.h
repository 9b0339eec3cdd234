#pragma once

#include "graphfit/data/prepare.h"
#include "graphfit/train/config.h"

// `train.start_from`: a run whose first weights are another run's.
namespace graphfit {

/// `prepare`, but where the run starts from a run directory, with that run's vocabularies, categories and scales, since
/// its weights mean nothing under others.
PreparedData prepare_for(const Config& config, const Dataset& dataset);

/// Copies the weights that match in name and shape, and warns of the rest. The head stays new if the targets differ.
void load_first_weights(const Config& config, const Schema& schema, Model& model);

}  // namespace graphfit
