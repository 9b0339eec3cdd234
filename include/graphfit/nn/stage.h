#pragma once

#include <torch/nn/module.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "graphfit/core/random.h"
#include "graphfit/core/recipe.h"
#include "graphfit/graph/graph.h"

namespace graphfit {

/// Everything that passes from one stage to the next. A member that no stage has set is undefined.
struct State {
  Tensor node{};     ///< [nodes, width]
  Tensor edge{};     ///< [edges, width]
  Tensor graph{};    ///< [graphs, width]
  Tensor initial{};  ///< [nodes, width] An early representation, for layers that mix it back in.
  Tensor skip{};     ///< [nodes, width] The input of the current layer, which `Model` adds as a residual.

  State with_node(Tensor features) const {
    State next = *this;
    next.node = std::move(features);
    return next;
  }
};

/// Which input rows an output row depends on. It tells an executor where a stage may be cut into pieces.
enum class Reach {
  row,
  one_hop,      ///< its own and its sources'
  whole_graph,  ///< any of its graph's
  whole_step,   ///< any of the step's, as in batch norm: splitting the step into packs changes the result
};

/// What a layer learns about its place in the model.
struct Dims {
  int64_t in = 0;
  int64_t out = 0;
  int64_t edge = 0;   ///< the width of `State::edge`; 0 if the data has no edge features
  int64_t depth = 0;  ///< how many layers come before
};

class Stage;

/// What a forward pass knows besides its inputs. Whether it trains is the module's own `is_training()`.
struct Context {
  uint64_t seed = 0;
  uint64_t step = 0;

  /// The key for a stage's random numbers in this step. It derives from the stage's path in the model, so it does not
  /// matter how often or in what order stages run.
  RandomKey key(const Stage& site) const;
};

/// One link in the flat list that makes a model.
class Stage : public torch::nn::Module {
 public:
  using Kind = Stage;
  using Setup = Dims;
  static constexpr std::string_view kind_name = "layer";

  virtual State forward(const Graph& graph, const State& state, Context& context) = 0;
  virtual Reach reach() const { return Reach::one_hop; }
  /// `State::edge` is filled only if some stage asks for it, since it is as large as edges x features.
  virtual bool reads_edge_features() const { return false; }

  /// Such as "layer2" or "layer2.attention"; empty until `assign_paths`.
  const std::string& path() const { return path_; }

 private:
  friend void assign_paths(torch::nn::Module& root);
  std::string path_;
};

/// Names every stage below `root` by its module path. `Model` does this; call it in a module of your own that holds
/// stages, once they are registered.
void assign_paths(torch::nn::Module& root);

/// The convenient form of a one-hop stage that changes only node features.
class NodeLayer : public Stage {
 public:
  /// [sources, Dims::in] to [targets, Dims::out].
  virtual Tensor forward(const Graph& graph, const Tensor& x) = 0;

  State forward(const Graph& graph, const State& state, Context& /*context*/) final {
    return state.with_node(forward(graph, state.node));
  }
};

}  // namespace graphfit
