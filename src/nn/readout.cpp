#include "graphfit/nn/readout.h"

#include "nn/parts.h"

namespace graphfit {

// For a mean, the count follows the sums.
Tensor ReductionReadout::summarize(const Graph& graph, const State& state) {
  if (reduce_ != Reduce::mean) return pool(graph, state.node);
  return at::constant_pad_nd(readout(graph, state.node), {0, 1}, state.node.size(0));
}

Tensor ReductionReadout::merge(const Tensor& earlier, const Tensor& later) const {
  if (adds_up()) return earlier + later;
  return at::where((reduce_ == Reduce::max ? later.gt(earlier) : later.lt(earlier)) | later.isnan(), later, earlier);
}

State ReductionReadout::forward_with(const Graph& /*graph*/, const State& /*state*/, const Tensor& summary,
                                     Context& /*context*/) {
  return {.graph = reduce_ == Reduce::mean ? summary.slice(1, 0, -1) / summary.slice(1, -1).clamp_min(1) : summary};
}

// A bias would cancel in the softmax.
AttentionReadout::AttentionReadout(const Dims& dims)
    : gate_(register_module("gate", linear_without_bias(dims.in, 1))) {}

Tensor AttentionReadout::pool(const Graph& graph, const Tensor& x) {
  return readout(graph, graph_softmax(graph, gate_(x)) * x);
}

// The weighted mean, and then the logarithm of the weights' sum.
Tensor AttentionReadout::summarize(const Graph& graph, const State& state) {
  return at::cat({pool(graph, state.node), gate_(state.node).logsumexp(0, /*keepdim=*/true)}, 1);
}

Tensor AttentionReadout::merge(const Tensor& earlier, const Tensor& later) const {
  const Tensor both = at::cat({earlier, later});
  const Tensor logs = both.slice(1, -1);
  return at::cat({(logs.softmax(0) * both.slice(1, 0, -1)).sum(0, /*keepdim=*/true), logs.logsumexp(0, true)}, 1);
}

State AttentionReadout::forward_with(const Graph& /*graph*/, const State& /*state*/, const Tensor& summary,
                                     Context& /*context*/) {
  return {.graph = summary.slice(1, 0, -1)};
}

Set2SetReadout::Set2SetReadout(const Dims& dims, const Options& options)
    : input_(register_module("input", Linear(2 * dims.in, 4 * dims.in))),
      hidden_(register_module("hidden", linear_without_bias(dims.in, 4 * dims.in))),
      steps_(options.steps) {}

Tensor Set2SetReadout::pool(const Graph& graph, const Tensor& x) {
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
