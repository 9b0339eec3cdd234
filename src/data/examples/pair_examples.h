#pragma once

#include "data/examples/example_sets.h"

namespace graphfit {

/// Pairs of one graph's nodes. Every pack is the whole graph.
class PairExamples : public LoneGraphExamples {
 public:
  /// `ends` is int64 [pairs, 2]. `labelled.rows` are edges of the graph, whose features the pairs then have, or
  /// undefined.
  PairExamples(Graph graph, Labelled labelled, Tensor ends, NodeNames names)
      : LoneGraphExamples(std::move(graph), std::move(labelled)), ends_(std::move(ends)), names_(std::move(names)) {}

  std::string name(int64_t example) const override;
  PackSize size(int64_t /*example*/) const override { return {.targets = 1}; }
  std::vector<int64_t> target_numbers(std::span<const Draw> draws) const override;
  std::pair<int64_t, int64_t> ends(int64_t example) const;

 protected:
  Picked picked(const Tensor& examples, std::span<const Draw> draws, const StepKey& step) const override;

 private:
  Tensor ends_;
  NodeNames names_;
};

/// The labelled edges of one graph.
std::shared_ptr<const Examples> edge_examples(const Graph& graph, Labelled labelled, NodeNames names);

}  // namespace graphfit
