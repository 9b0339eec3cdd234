#pragma once

#include "graphfit/nn/linear.h"
#include "graphfit/nn/stage.h"

namespace graphfit {

namespace detail {
class StageShortcuts;
}

/// GraphSAGE (Hamilton et al. 2017): y_i = W_self x_i + W_neighbors reduce_j x_j + b.
class Sage : public NodeLayer {
 public:
  /// `lstm` reads the sources in the order of their numbers, and gives its state after the node's own last one.
  enum class Reduction { sum, mean, max, min, lstm };
  friend std::vector<std::string> enum_names(Reduction /*reduce*/) { return {"sum", "mean", "max", "min", "lstm"}; }

  struct Options {
    Reduction reduce = Reduction::mean;
    void describe(Fields& f) { f("reduce", reduce); }
  };

  Sage(const Dims& dims, const Options& options);
  using NodeLayer::forward;
  Tensor forward(const Graph& graph, const Tensor& x) override;

 private:
  friend class detail::InputMap;
  friend class detail::StageShortcuts;

  bool sums() const { return reduce_ == Reduction::sum || reduce_ == Reduction::mean; }
  bool maps_first(const Graph& graph) const;
  /// Whether the sums and both maps are one op.
  bool fuses(const Graph& graph, const Tensor& x) const;
  Tensor reduce_by_lstm(const Graph& graph, const Tensor& x);

  Linear self_;
  Linear neighbors_;
  Linear lstm_input_{nullptr};  // to the four gates
  Linear lstm_hidden_{nullptr};
  Reduction reduce_;
  bool is_input_mapped_ = false;
};

}  // namespace graphfit
