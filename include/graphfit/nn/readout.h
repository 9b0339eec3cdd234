#pragma once

#include "graphfit/nn/stage.h"
#include "graphfit/ops/message_passing.h"

namespace graphfit {

/// Turns node features into `State::graph`.
class Readout : public Stage {
 public:
  using Kind = Readout;
  static constexpr std::string_view kind_name = "readout";

  /// [nodes, Dims::in] to [graphs, width(Dims::in)].
  virtual Tensor pool(const Graph& graph, const Tensor& x) = 0;
  virtual int64_t width(int64_t node_width) const { return node_width; }

  State forward(const Graph& graph, const State& state, Context& /*context*/) final {
    return {.graph = pool(graph, state.node)};
  }
  Reach reach() const final { return Reach::whole_graph; }
};

/// A graph with no nodes gives zeros.
template <Reduce Reduction>
class ReduceReadout : public Readout {
 public:
  Tensor pool(const Graph& graph, const Tensor& x) override { return readout(graph, x, Reduction); }
};

using SumReadout = ReduceReadout<Reduce::sum>;
using MeanReadout = ReduceReadout<Reduce::mean>;
using MaxReadout = ReduceReadout<Reduce::max>;

}  // namespace graphfit
