#pragma once

#include "graphfit/nn/model.h"

namespace graphfit {

/// Changes what a trained model gives, for good, so that an executor yields that under its budget.
class ModelEnding {
 public:
  /// What the head, or a last layer that stands for one, would read: of graphs, or else of nodes.
  static void give_embeddings(Model& model);
  /// [rows, max_length]: the tokens that its decoder writes, and then `token::boundary`.
  static void give_tokens(Model& model, int64_t max_length);
};

}  // namespace graphfit
