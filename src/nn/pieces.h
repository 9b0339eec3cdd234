#pragma once

#include <string>

#include "graphfit/nn/model.h"
#include "graphfit/nn/summarized.h"

// Whether a model can run on pieces of a graph.
namespace graphfit {

inline Summarized* summarized(const std::shared_ptr<Stage>& stage) { return dynamic_cast<Summarized*>(stage.get()); }

/// Null for a class that derives from it too, which may do something else first.
template <class Own>
Own* exactly(torch::nn::Module& module) {
  return typeid(module) == typeid(Own) ? static_cast<Own*>(&module) : nullptr;
}

/// The stages from this one on read only the rows or pairs that are wanted.
size_t first_head_stage(const Model& model);
/// What `Model::run` gives a stage: `graph`, or where neighbours were sampled, its part of `Wanted::hops`.
Graph graph_of_stage(const Model& model, size_t stage, const Graph& graph, const Context& context);

/// Each is empty if it can.
std::string why_cannot_stream(const Model& model);
std::string why_cannot_sample(const Model& model);
/// Throws unless the model can run on the hops that were sampled.
void check_sampled_hops(const Model& model, const Context& context);

/// A chain's links, or else the stage itself.
std::vector<std::shared_ptr<Stage>> flattened(const std::shared_ptr<Stage>& stage);

}  // namespace graphfit
