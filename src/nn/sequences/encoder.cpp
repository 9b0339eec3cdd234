#include "graphfit/nn/encoder.h"

#include <torch/nn/modules/embedding.h>
#include "graphfit/nn/linear.h"
#include "graphfit/ops/message_passing.h"

namespace graphfit {

void Encoder::add_embedding(const SequenceShape& in, int64_t width) {
  const auto add_map = [this](const auto& map) {
    add_link(Reach::row, [map](const Graph& /*graph*/, State& state) { state.node = map->forward(state.node); });
  };
  if (in.vocabulary > 0) {
    add_map(register_module("embedding", torch::nn::Embedding(in.vocabulary, width)));
  } else {
    add_map(register_module("embedding", Linear(in.channels, width)));
  }
}

void Encoder::add_mean() {
  add_link(Reach::whole_graph,
           [](const Graph& graph, State& state) { state = {.graph = readout(graph, state.node, Reduce::mean)}; });
}

}  // namespace graphfit
