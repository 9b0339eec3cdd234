#pragma once

#include "app/stored_run.h"
#include "data/preparation/unlabelled.h"
#include "graphfit/app/predict.h"

namespace graphfit {

/// What predictions and explanations are made with: a stored run, or a trainer.
struct Trained {
  Config config;
  Schema schema;
  std::function<TensorMap()> weights;
};

size_t chosen_head(const Config& config, const PredictOptions& options);
/// The same run as if it had had only the chosen head, and no loss with weights.
Trained with_one_head(Trained run, const PredictOptions& options);

/// A single stored run with one head. `stored` then reads data as the run has to.
Trained open_trained(StoredRun& stored, const PredictOptions& options);

Unlabelled questions_in(const Dataset& dataset, const Trained& run, const PredictOptions& options);

/// With the run's weights, frozen.
std::shared_ptr<Model> trained_model(const Trained& run, PreparedData& data);

}  // namespace graphfit
