#pragma once

#include "graphfit/nn/stage.h"

namespace graphfit {

/// A second base for a stage that reads other rows only through a small summary of them all, as norms and readouts do.
/// An executor can then run it a piece at a time and get the same result: over the chunks of one graph if it reaches
/// the whole graph, and over all the packs of a step if it reaches the whole step. In evaluation, one that reaches
/// the whole step must read no other row.
class Summarized {
 public:
  virtual ~Summarized() = default;

  /// Of some rows, which lie in one graph unless the stage reaches the whole step. It must be differentiable.
  virtual Tensor summarize(const Graph& graph, const State& state) = 0;
  /// Whether summaries merge by addition. Otherwise `merge` does it, differentiably and in the order of the rows.
  virtual bool adds_up() const { return true; }
  virtual Tensor merge(const Tensor& earlier, const Tensor& later) const { return earlier + later; }
  /// Is shown the summary of all rows once, to update running statistics.
  virtual void observe(const Tensor& /*summary*/) {}
  /// `Stage::forward` for some rows, given that summary. It may run more than once.
  virtual State forward_with(const Graph& graph, const State& state, const Tensor& summary, Context& context) = 0;
};

}  // namespace graphfit
