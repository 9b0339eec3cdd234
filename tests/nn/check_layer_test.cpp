#include "graphfit/testing/check_layer.h"

#include "support/checks.h"
#include "support/graphs.h"

namespace graphfit::test {
namespace {

using testing::check_layer;

class RegisteredLayer : public ::testing::TestWithParam<std::string> {};
INSTANTIATE_TEST_SUITE_P(, RegisteredLayer, ::testing::ValuesIn(test_registry().names(Stage::kind_name)),
                         [](const auto& layer) { return layer.param; });

TEST_P(RegisteredLayer, PassesCheckLayer) {
  EXPECT_THAT(check_layer(test_registry().find<Stage>(GetParam())), IsEmpty());
}

TEST(CheckLayer, PassesTheOptionsThatChangeALayersCode) {
  for (const auto& layer :
       {recipe<Gat>("gat", {.heads = 2, .dropout = 0.3}),
        recipe<GatV2>("gatv2", {.heads = 3, .concat = false, .dropout = 0.3}),
        recipe<GraphTransformer>("transformer", {.heads = 4, .dropout = 0.3}), recipe<Rgcn>("rgcn", {.bases = 2}),
        recipe<Gps>("gps", {.local = recipe<GatedGcn>("gated_gcn"), .heads = 2, .norm = Norm::graph, .dropout = 0.3}),
        recipe<Gps>("gps", {.local = recipe<Cheb>("cheb"), .norm = Norm::batch}), recipe<Pna>("pna"),
        recipe<Sage>("sage", {Sage::Reduction::max})}) {
    for (const int64_t edge : {0, 3})
      EXPECT_THAT(check_layer(layer, {.dims = {5, 4, edge, 0, 2}}), IsEmpty()) << layer.name() << ' ' << edge;
  }
  EXPECT_THAT(check_layer(recipe<Sage>("sage", {Sage::Reduction::lstm}), {.equivariant = false}), IsEmpty());
}

/// A layer that is right but for `Options::mistake`, which is applied to a linear map's output.
class Mistaken : public NodeLayer {
 public:
  struct Options {
    std::function<Tensor(const Graph&, const Tensor&)> mistake;
    void describe(Fields& /*fields*/) {}
  };
  Mistaken(const Dims& dims, Options options)
      : options_(std::move(options)), map_(register_module("map", torch::nn::Linear(dims.in, dims.out))) {}
  Tensor forward(const Graph& graph, const Tensor& x) override { return options_.mistake(graph, map_(x)); }

 private:
  Options options_;
  torch::nn::Linear map_;
};

/// Two GINE layers with random noise between them, and then a hop that is declared as `Options::reach`.
class TwoGines : public Chain {
 public:
  struct Options {
    Reach reach = Reach::one_hop;
    void describe(Fields& /*fields*/) {}
  };
  TwoGines(const Dims& dims, const Options& options) {
    add_link("first", std::make_shared<Gine>(dims, Gin::Options{}));
    add_link(Reach::row, [this](const Graph& graph, State& state, RandomKey key) {
      if (is_training()) state.node = dropout(state.node, 0.3, graph.keys(Level::node), key);
    });
    add_link("second", std::make_shared<Gine>(dims, Gin::Options{}));
    add_link(options.reach, [](const Graph& graph, State& state) { state.node = spmm(graph, state.node); });
  }
};

TEST(CheckLayer, ChecksTheReachOfEachLinkOfAChain) {
  EXPECT_THAT(check_layer(recipe<TwoGines>("two")), IsEmpty());
  EXPECT_THAT(check_layer(recipe<TwoGines>("two", {Reach::row})), ElementsAre(HasSubstr("layer.link3 reads further")));
}

TEST(CheckLayer, FindsEachKindOfMistake) {
  const auto problems = [](const std::function<Tensor(const Graph&, const Tensor&)>& mistake) {
    return fmt::to_string(fmt::join(check_layer(recipe<Mistaken>("mistaken", {mistake})), "\n"));
  };
  EXPECT_EQ(problems([](const Graph& graph, const Tensor& y) { return spmm(graph, y); }), "");
  EXPECT_THAT(problems([](const Graph&, const Tensor& y) { return y * y.detach(); }),
              Mentions("gradient of map.weight", "gradient of the node features"));
  EXPECT_THAT(problems([](const Graph&, const Tensor& y) { return y.cumsum(0); }), HasSubstr("renumbering"));
  EXPECT_THAT(problems([](const Graph&, const Tensor& y) { return y - y.mean(0); }), HasSubstr("packed with"));
  EXPECT_THAT(problems([](const Graph&, const Tensor& y) { return at::dropout(y, 0.5, true); }),
              HasSubstr("packed with"));
  EXPECT_THAT(problems([](const Graph& graph, const Tensor& y) { return spmm(graph, spmm(graph, y)); }),
              HasSubstr("reach"));
  EXPECT_THAT(
      problems([](const Graph& graph, const Tensor& y) { return spmm(graph, y) / spmm(graph, at::ones_like(y)); }),
      HasSubstr("not finite with no edges"));
  EXPECT_THAT(problems([](const Graph&, const Tensor& y) { return y.slice(1, 1); }), HasSubstr("the output is ["));
  EXPECT_THAT(problems([](const Graph&, const Tensor& y) { return y + 0 * y.max(); }),
              HasSubstr("throws with no nodes"));
  int64_t largest = 0;
  EXPECT_THAT(problems([&](const Graph& graph, const Tensor& y) {
                return y / (largest = std::max(largest, graph.num_nodes()));
              }),
              HasSubstr("earlier graphs"));
}

}  // namespace
}  // namespace graphfit::test
