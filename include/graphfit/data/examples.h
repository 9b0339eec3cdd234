#pragma once

#include <cstdint>
#include <future>
#include <span>
#include <string>
#include <vector>

#include "graphfit/core/random.h"
#include "graphfit/graph/features.h"

namespace graphfit {

/// One use of an example in a step.
struct Draw {
  int64_t example;
  int64_t position;  ///< in the step; it gives each copy of a graph its own random numbers
};

/// What decides the cost of a pack.
struct PackSize {
  int64_t nodes = 0;
  int64_t edges = 0;
  int64_t graphs = 0;
  int64_t targets = 0;     ///< rows that have a loss
  int64_t node_pairs = 0;  ///< each graph's nodes squared, summed

  bool operator==(const PackSize&) const = default;
  friend PackSize operator+(const PackSize& a, const PackSize& b) {
    return {a.nodes + b.nodes, a.edges + b.edges, a.graphs + b.graphs, a.targets + b.targets,
            a.node_pairs + b.node_pairs};
  }
};

/// What a model sees in one forward pass: a whole step, or the part of one that fits the caps.
struct Pack {
  Graph graph;
  Wanted wanted;                   ///< the outputs that have a loss
  Tensor targets;                  ///< a row for each of those, as `TargetKind` describes
  Tensor targets_before_moving{};  ///< internal

  /// The targets on the CPU, with no wait for a GPU.
  const Tensor& cpu_targets() const { return targets_before_moving.defined() ? targets_before_moving : targets; }

  Pack to(at::Device device) const;
};

/// The things that one part of a split offers to a sampler, numbered from 0: the graphs of a collection, or the
/// labelled nodes or edges of one graph.
class Examples {
 public:
  virtual ~Examples() = default;

  virtual int64_t count() const = 0;
  /// Whether the examples are graphs, nodes or edges.
  virtual Level level() const = 0;
  /// An example's row among those of the dataset; -1 for a negative sample.
  virtual int64_t row(int64_t example) const = 0;
  /// Its class, or -1 if it has no single class.
  virtual int64_t label(int64_t example) const = 0;
  /// What messages call it, such as "graph 81".
  virtual std::string name(int64_t example) const = 0;

  /// A pack's size is the shared size (the whole graph, where its rows are drawn) plus that of each of its examples.
  virtual PackSize shared_size() const = 0;
  virtual PackSize size(int64_t example) const = 0;

  /// Allocates the pack at once, and fills it under `policy`: in the background, or when it is asked for. What
  /// is random in a pack follows from `step` and the draws alone.
  virtual std::future<Pack> collate(std::span<const Draw> draws, RandomKey step, std::launch policy) const = 0;
};

}  // namespace graphfit
