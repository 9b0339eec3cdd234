#include "graphfit/nn/readout.h"

#include "nn/parts.h"

namespace graphfit {

// A bias would cancel in the softmax.
AttentionReadout::AttentionReadout(const Dims& dims)
    : gate_(register_module("gate", linear_without_bias(dims.in, 1))) {}

Tensor AttentionReadout::pool(const Graph& graph, const Tensor& x) {
  return readout(graph, graph_softmax(graph, gate_(x)) * x);
}

Set2Set::Set2Set(const Dims& dims, const Options& options)
    : input_(register_module("input", Linear(2 * dims.in, 4 * dims.in))),
      hidden_(register_module("hidden", linear_without_bias(dims.in, 4 * dims.in))),
      steps_(options.steps) {}

Tensor Set2Set::pool(const Graph& graph, const Tensor& x) {
  Tensor query = at::zeros({graph.num_graphs(), x.size(1)}, x.options());
  Tensor cell = query;
  Tensor result = at::cat({query, query}, 1);
  for (int64_t step = 0; step < steps_; ++step) {
    std::tie(query, cell) = lstm_update(input_(result) + hidden_(query), cell);
    const Tensor scores = (x * gather_graph(graph, query)).sum(1, /*keepdim=*/true);
    result = at::cat({query, readout(graph, graph_softmax(graph, scores) * x)}, 1);
  }
  return result;
}

}  // namespace graphfit
