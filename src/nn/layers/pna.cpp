#include "graphfit/nn/layers/pna.h"

#include "graphfit/ops/affine.h"
#include "graphfit/ops/edge_messages.h"
#include "graphfit/ops/message_passing.h"
#include "nn/parts.h"

namespace graphfit {
namespace {

/// The root has no derivative at 0, so a variance up to 1e-5 counts as none.
Tensor guarded_root(const Tensor& variance) {
  constexpr double least = 1e-5;
  return variance.clamp_min(least).sqrt() * variance.gt(least);
}

}  // namespace

void Pna::Options::describe(Fields& f) {
  f("aggregators", aggregators);
  f("scalers", scalers);
  f.check(!aggregators.empty(), "aggregators", "needs at least one.");
  f.check(!scalers.empty(), "scalers", "needs at least one, such as identity.");
}

Pna::Pna(const Dims& dims, Options options)
    : options_(std::move(options)),
      target_(register_module("target", Linear(dims.in, dims.in))),
      source_(register_module("source", linear_without_bias(dims.in, dims.in))),
      join_(register_module(
          "join", Linear((1 + std::ssize(options_.aggregators) * std::ssize(options_.scalers)) * dims.in, dims.out))),
      mean_log_degree_(register_buffer("mean_log_degree", at::full({}, dims.mean_log_degree))) {
  if (dims.edge > 0) edge_ = register_module("edge", linear_without_bias(dims.edge, dims.in));
}

// The target's term is the same in all its messages, so it is added after the reduction. Without edge features, no
// message is then ever stored.
Tensor Pna::aggregated(const Graph& graph, const State& state, const Tensor& degree) {
  const Tensor own = target_(target_rows(graph, state.node));
  const Tensor sources = source_(state.node);
  const Tensor messages = edge_ ? gather_source(graph, sources).add_(edge_(state.edge)) : Tensor();
  const auto reduced = [&](Reduce reduce) {
    const Tensor others = edge_ ? aggregate(graph, messages, reduce) : spmm(graph, sources, reduce);
    return others + own * (reduce == Reduce::sum ? degree : degree.clamp_max(1));
  };
  const auto variance = [&] {
    if (!edge_) return neighbor_variance(graph, sources);
    const Tensor deviations = messages - gather_target(graph, aggregate(graph, messages.detach(), Reduce::mean));
    return aggregate(graph, deviations.square(), Reduce::mean);
  };

  const std::map<Aggregator, Reduce> plain{{Aggregator::mean, Reduce::mean},
                                           {Aggregator::min, Reduce::min},
                                           {Aggregator::max, Reduce::max},
                                           {Aggregator::sum, Reduce::sum}};
  std::vector<Tensor> results;
  results.reserve(options_.aggregators.size());
  for (const Aggregator aggregator : options_.aggregators)
    results.push_back(aggregator == Aggregator::std ? guarded_root(variance()) : reduced(plain.at(aggregator)));
  return at::cat(results, 1);
}

// A scaler is one number for each row, so it commutes with the linear map and no scaled copy is made.
State Pna::forward(const Graph& graph, const State& state, Context& /*context*/) {
  const Tensor degree = in_degrees(graph, state.node);
  const Tensor all = aggregated(graph, state, degree);
  const Tensor relative = degree.clamp_min(1).log1p() / mean_log_degree_;

  int64_t column = state.node.size(1);
  Tensor y = affine(target_rows(graph, state.node), join_->weight.narrow(1, 0, column), join_->bias);
  for (const Scaler scaler : options_.scalers) {
    const Tensor mapped = affine(all, join_->weight.narrow(1, column, all.size(1)));
    y = y +
        (scaler == Scaler::identity ? mapped : mapped * (scaler == Scaler::amplification ? relative : 1 / relative));
    column += all.size(1);
  }
  return state.with_node(y);
}

}  // namespace graphfit
