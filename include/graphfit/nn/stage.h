#pragma once

#include <torch/nn/module.h>

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "graphfit/core/random.h"
#include "graphfit/core/recipe.h"
#include "graphfit/graph/features.h"

namespace graphfit {

/// Everything that passes from one stage to the next. A member that no stage has set is undefined.
struct State {
  Tensor node{};     ///< [nodes, width]
  Tensor edge{};     ///< [edges, width]
  Tensor graph{};    ///< [graphs, width]
  Tensor initial{};  ///< [nodes, width] An early representation, for layers that mix it back in.
  /// A stack of [nodes, width] for later stages, such as a residual. Whoever pushes has a later stage pop. On a block,
  /// only the targets' rows of these and of `initial` are sure to be there.
  std::vector<Tensor> kept{};

  State with_node(Tensor features) const {
    State next = *this;
    next.node = std::move(features);
    return next;
  }

  Tensor pop() {
    Tensor top = std::move(kept.back());
    kept.pop_back();
    return top;
  }
};

/// Which input rows an output row depends on. It tells an executor where a stage may be cut into pieces.
enum class Reach {
  row,
  one_hop,      ///< its own and its sources'
  whole_graph,  ///< any of its graph's
  whole_step,   ///< any of the step's, as in batch norm; unless it is `Summarized`, a split step gives another result
};

/// What a layer uses besides node features and structure.
struct Reads {
  bool edge_features = false;  ///< `State::edge`, which is filled only if some layer asks, since it is large
  bool edge_weights = false;   ///< `attribute::weight`
  bool edge_types = false;     ///< `attribute::type`
  bool initial = false;        ///< `State::initial`: the input of the first layer that asks, before its dropout
};

/// What a layer learns about its place in the model.
struct Dims {
  int64_t in = 0;
  int64_t out = 0;
  int64_t edge = 0;            ///< the width of `State::edge`; 0 if there are no edge features
  int64_t depth = 0;           ///< how many layers come before
  int64_t relations = 0;       ///< how many types of edge there are; 0 if edges have none
  double mean_log_degree = 1;  ///< of log(1 + in-degree) in training. Keep it in a buffer: other data has another.
  std::shared_ptr<const GraphTypes> types{};  ///< null if all nodes have one type
};

/// What an encoder does about its activations. Each way gives the same gradient.
enum class Recompute {
  none,    ///< keeps them for backward
  chunks,  ///< keeps none, and in backward encodes one chunk at a time again
  layers,  ///< and within that chunk, one layer at a time
};

inline std::vector<std::string> enum_names(Recompute /*recompute*/) { return {"none", "chunks", "layers"}; }

struct Chunking {
  int64_t tokens = 16384;  ///< the most in a chunk, unless one sequence is longer
  Recompute recompute = Recompute::none;
  bool operator==(const Chunking&) const = default;
};

namespace detail {

/// What an executor and the built-in stages tell each other about a pass.
struct Execution {
  Chunking chunking{};
  /// Only the memory of this pass is being measured, so a stage may leave out work that cannot raise its peak.
  bool is_rehearsal = false;
  /// What stages that recompute have left to do. Whoever asks for that calls these after `backward`.
  std::vector<std::function<void()>> after_backward{};
};

class InputMap;

}  // namespace detail

class Stage;

/// What a forward pass knows besides its inputs. Whether it trains is the module's own `is_training()`.
struct Context {
  uint64_t seed = 0;
  uint64_t step = 0;
  Wanted wanted{};
  Tensor targets{};  ///< `Pack::targets` on the CPU, which a decoder reads

  detail::Execution execution{};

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
  virtual Reads reads() const { return {}; }
  /// The width of `State::edge` after this stage.
  virtual int64_t edge_width(int64_t before) const { return before; }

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
