#pragma once

#include <memory>

#include "data/examples/target_counts.h"
#include "graphfit/data/dataset.h"
#include "graphfit/data/examples.h"

namespace graphfit {

/// The labelled nodes, edges or graphs of one part of a split.
struct Labelled {
  Level level;
  Tensor rows;          ///< int64, rising: where they are in the graph, after its transforms
  Tensor dataset_rows;  ///< int64: where they were before
  Tensor targets;       ///< as in `Pack`

  /// The class of one of them, or -1 if the targets are not classes.
  int64_t label(int64_t index) const { return targets.dim() > 1 ? -1 : targets.const_data_ptr<int64_t>()[index]; }
};

/// What messages call the nodes of the graph after its transforms. The parts of a split share it.
using NodeNames = std::function<std::string(int64_t node)>;

/// The graphs that hold any of `labelled`.
std::shared_ptr<const Examples> graph_examples(const Graph& collection, Labelled labelled,
                                               const std::vector<std::string>& graph_ids);

/// The labelled nodes of one graph. Every pack is the whole graph.
std::shared_ptr<const Examples> node_examples(const Graph& graph, Labelled labelled, NodeNames names);

/// What some draws from one graph ask for.
struct Picked {
  Tensor nodes;  ///< int64 [targets], or [targets, 2] for the ends of pairs
  Tensor targets;
  TensorMap of_pairs{};     ///< their edge attributes
  bool are_tuples = false;  ///< `nodes` is then [targets, any], and stays so as `Wanted::rows`

  /// `nodes` are numbered as in `graph`.
  Pack on(const Graph& graph) const;
};

/// The base of examples that all lie in one graph.
class LoneGraphExamples : public Examples {
 public:
  int64_t count() const final { return labelled_.targets.size(0); }
  Level level() const final { return labelled_.level; }
  int64_t row(int64_t example) const final;
  int64_t label(int64_t example) const final { return labelled_.label(checked(example)); }
  PackSize shared_size() const final { return shared_size_; }
  PackSize size(int64_t example) const override {
    return {.targets = count_targets(labelled_.targets, checked(example), example + 1)};
  }
  std::future<Pack> collate(std::span<const Draw> draws, const StepKey& step, std::launch policy) const final;

  const Graph& graph() const { return graph_; }
  Picked pick(std::span<const Draw> draws, const StepKey& step) const;
  /// For examples that are nodes.
  int64_t node(int64_t example) const { return labelled_.rows.const_data_ptr<int64_t>()[checked(example)]; }
  /// For examples that are no nodes: how many nodes one scores.
  virtual int64_t seeds(int64_t example) const { return 2 * size(example).targets; }
  /// The edges that would give these draws away, as (target, source).
  virtual std::vector<std::pair<int64_t, int64_t>> supervised_links(std::span<const Draw> /*draws*/) const {
    return {};
  }

 protected:
  LoneGraphExamples(Graph graph, Labelled labelled);

  const Labelled& labelled() const { return labelled_; }
  int64_t checked(int64_t example) const;

  bool hides_links_ = false;  ///< the `supervised_links` of a step are then left out of its graph

 private:
  /// `examples` is int64, with one for each draw.
  virtual Picked picked(const Tensor& examples, std::span<const Draw> draws, const StepKey& step) const = 0;

  Graph graph_;
  Labelled labelled_;
  PackSize shared_size_ = size_of(graph_);
};

}  // namespace graphfit
