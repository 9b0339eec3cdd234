#include "core/fail.h"
#include "graphfit/nn/dropout.h"
#include "graphfit/nn/encoder.h"
#include "nn/sequences/recurrent_layer.h"
#include "nn/sequences/token_graph.h"

namespace graphfit {
namespace {

/// One layer in each of its directions. Between layers, tokens keep the graph's order, which their keys follow.
class RecurrentStage final : public Stage {
 public:
  struct Role {
    int64_t directions = 1;
    bool is_last = false;
    Tensor table{};  ///< if it is given ids, their vectors
  };

  RecurrentStage(Cell cell, int64_t in, int64_t out, Role role) : role_(std::move(role)) {
    for (int64_t i = 0; i < role_.directions; ++i) {
      layers_.push_back(register_module(i == 0 ? "forward" : "reverse",
                                        std::make_shared<RecurrentLayer>(cell, in, out / role_.directions)));
    }
  }

  State forward(const Graph& graph, const State& state, Context& /*context*/) override {
    std::vector<Tensor> results;
    for (const auto& layer : layers_) {
      const TimeOrder order(graph, /*reversed=*/!results.empty());
      const Tensor x = state.node.index_select(0, order.tokens_by_time);
      const Tensor states = layer->run(role_.table.defined() ? layer->project(x, role_.table) : layer->project(x),
                                       order.rows_by_time, {}, role_.is_last ? order.last_places : Tensor());
      results.push_back(role_.is_last ? states : states.index_select(0, order.places));
    }
    const Tensor joined = results.size() == 1 ? results[0] : at::cat(results, 1);
    return role_.is_last ? State{.graph = joined} : State{.node = joined};
  }
  Reach reach() const override { return Reach::whole_graph; }

 private:
  Role role_;
  std::vector<std::shared_ptr<RecurrentLayer>> layers_;
};

}  // namespace

RecurrentEncoder::RecurrentEncoder(Type type, const Setup& setup, const Options& options) {
  const int64_t directions = options.bidirectional ? 2 : 1;
  if (setup.out % directions != 0)
    fail("the two directions share the width, so it must be even, but is {}.", setup.out);
  const bool has_ids = setup.in.vocabulary > 0;
  int64_t in = options.embedding.value_or(has_ids ? setup.out : setup.in.channels);

  // Without dropout, equal tokens have equal vectors, and the first layer looks them up itself.
  Tensor table;
  if (has_ids && options.dropout == 0) {
    table = register_module("embedding", std::make_shared<torch::nn::Module>())
                ->register_parameter("weight", at::randn({setup.in.vocabulary, in}));
  } else if (has_ids || options.embedding) {
    add_embedding(setup.in, in);
  }
  for (int64_t layer = 0; layer < options.layers; ++layer) {
    if (options.dropout > 0 && (layer > 0 || has_ids))
      add_link(fmt::format("dropout{}", layer), std::make_shared<Dropout>(options.dropout));
    add_link(fmt::format("layer{}", layer),
             std::make_shared<RecurrentStage>(
                 static_cast<Cell>(type), std::exchange(in, setup.out), setup.out,
                 RecurrentStage::Role{directions, layer + 1 == options.layers, std::exchange(table, {})}));
  }
}

}  // namespace graphfit
