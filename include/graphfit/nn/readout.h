#pragma once

#include "graphfit/nn/linear.h"
#include "graphfit/nn/stage.h"
#include "graphfit/nn/summarized.h"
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
class ReductionReadout : public Readout, public Summarized {
 public:
  explicit ReductionReadout(Reduce reduce) : reduce_(reduce) {}
  Tensor pool(const Graph& graph, const Tensor& x) override { return readout(graph, x, reduce_); }

  Tensor summarize(const Graph& graph, const State& state) override;
  bool adds_up() const override { return reduce_ == Reduce::sum || reduce_ == Reduce::mean; }
  Tensor merge(const Tensor& earlier, const Tensor& later) const override;
  State forward_with(const Graph& graph, const State& state, const Tensor& summary, Context& context) override;

 private:
  Reduce reduce_;
};

namespace detail {

template <Reduce Reduction>
class ReductionReadoutOf : public ReductionReadout {
 public:
  ReductionReadoutOf() : ReductionReadout(Reduction) {}
};

}  // namespace detail

using SumReadout = detail::ReductionReadoutOf<Reduce::sum>;
using MeanReadout = detail::ReductionReadoutOf<Reduce::mean>;
using MaxReadout = detail::ReductionReadoutOf<Reduce::max>;

/// A mean with learnt weights (Li et al. 2016): sum_i softmax_i(<w, x_i>) x_i.
class AttentionReadout : public Readout, public Summarized {
 public:
  explicit AttentionReadout(const Dims& dims);
  Tensor pool(const Graph& graph, const Tensor& x) override;

  Tensor summarize(const Graph& graph, const State& state) override;
  bool adds_up() const override { return false; }
  Tensor merge(const Tensor& earlier, const Tensor& later) const override;
  State forward_with(const Graph& graph, const State& state, const Tensor& summary, Context& context) override;

 private:
  Linear gate_;
};

/// Set2Set (Vinyals et al. 2016). In each step an LSTM makes a query q from the last [q, r], and
/// r = sum_i softmax_i(<q, x_i>) x_i. The result is the last [q, r].
class Set2SetReadout : public Readout {
 public:
  struct Options {
    int64_t steps = 3;
    void describe(Fields& f) { f("steps", steps, between(1, 1000)); }
  };

  Set2SetReadout(const Dims& dims, const Options& options);
  Tensor pool(const Graph& graph, const Tensor& x) override;
  int64_t width(int64_t node_width) const override { return 2 * node_width; }

 private:
  Linear input_;   // to the LSTM's four gates
  Linear hidden_;  // likewise
  int64_t steps_;
};

}  // namespace graphfit
