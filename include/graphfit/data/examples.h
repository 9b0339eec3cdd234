#pragma once

#include <algorithm>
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

/// What a pack knows of its step.
struct StepKey {
  // NOLINTNEXTLINE(google-explicit-constructor)
  StepKey(RandomKey random, std::span<const Draw> all = {}) : key(random), draws(all) {}

  RandomKey key;
  std::span<const Draw> draws;  ///< of all its packs; empty if it has only one
};

/// What decides the cost of a pack.
struct PackSize {
  int64_t nodes = 0;
  int64_t edges = 0;
  int64_t graphs = 0;
  int64_t targets = 0;     ///< rows that have a loss; for a decoder, tokens
  int64_t node_pairs = 0;  ///< each graph's nodes squared, summed
  int64_t tokens = 0;      ///< that encoders read
  int64_t longest = 0;     ///< of those sequences

  bool operator==(const PackSize&) const = default;
  friend PackSize operator+(const PackSize& a, const PackSize& b) {
    return {a.nodes + b.nodes,           a.edges + b.edges,   a.graphs + b.graphs,           a.targets + b.targets,
            a.node_pairs + b.node_pairs, a.tokens + b.tokens, std::max(a.longest, b.longest)};
  }
};

/// A graph on the CPU as one example, with no targets; or some of its nodes, with no edges either.
PackSize size_of(const Graph& graph);
PackSize size_of(const Graph& graph, int64_t first_node, int64_t end_node);

/// What a model sees in one forward pass: a whole step, or the part of one that fits the caps.
struct Pack {
  Graph graph;
  Wanted wanted;                  ///< the outputs that have a loss
  Tensor targets;                 ///< a row for each of those, as `TargetKind` describes
  Tensor baseline{};              ///< in forecasting, the last known value for each target; it stays on the CPU
  Tensor targets_on_cpu{};        ///< kept by `to`
  std::span<const Draw> draws{};  ///< while `Executor::infer` shows it to a visitor

  /// The targets on the CPU, with no wait for a GPU.
  const Tensor& cpu_targets() const { return targets_on_cpu.defined() ? targets_on_cpu : targets; }

  /// One of `DataOptions::columns`, for the wanted rows at its level: float32 [rows, width] with NaN for a blank, or
  /// for categories, int32 [rows] with -1.
  Tensor column(std::string_view name) const;

  Pack to(at::Device device) const;
};

/// The things that one part of a split offers to a sampler, numbered from 0: the graphs of a collection, or the
/// labelled nodes or edges of one graph. They come from `prepare`; this is no base for classes outside graphfit.
class Examples {
 public:
  virtual ~Examples() = default;

  virtual int64_t count() const = 0;
  /// Whether the examples are graphs, nodes or edges.
  virtual Level level() const = 0;
  /// What messages call them.
  virtual std::string noun() const { return name_of(level()); }
  /// An example's row among those of the dataset; -1 for a negative sample or a window in time.
  virtual int64_t row(int64_t example) const = 0;
  /// Its class, or -1 if it has no single class.
  virtual int64_t label(int64_t example) const = 0;
  /// What messages call it, such as "graph 81".
  virtual std::string name(int64_t example) const = 0;

  /// A number for each row of targets in a pack of these draws, which does not depend on how examples are packed.
  virtual std::vector<int64_t> target_numbers(std::span<const Draw> draws) const;
  virtual int64_t example_of_target(int64_t number) const { return number; }
  virtual std::string target_name(int64_t number) const { return name(example_of_target(number)); }

  /// A pack's size is the shared size (the whole graph, where its rows are drawn) plus that of each of its examples.
  virtual PackSize shared_size() const = 0;
  virtual PackSize size(int64_t example) const = 0;

  /// Allocates the pack at once, and fills it under `policy`: in the background, or when it is asked for. What
  /// is random in a pack follows from `step` and the draws alone.
  virtual std::future<Pack> collate(std::span<const Draw> draws, const StepKey& step, std::launch policy) const = 0;

  /// The same nodes with each as a graph of its own, for a model that reads no other node than the one it scores.
  /// Packs then hold only what was drawn. Null if these are not the nodes of one graph.
  virtual std::shared_ptr<const Examples> without_edges() const { return nullptr; }

  /// See `sample_neighbors`. Sizes are then upper bounds, and a pack is allocated only when it is asked for.
  virtual bool samples_neighbors() const { return false; }

  /// Whether they are the training links of a task that ranks, of which a step usually takes only some.
  virtual bool trains_a_ranking() const { return false; }

  /// Whether every pack holds the same whole graph, so that splitting a step would gain nothing.
  bool share_a_graph() const { return shared_size().graphs > 0; }
};

}  // namespace graphfit
