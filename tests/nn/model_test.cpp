#include "support/checks.h"
#include "support/graphs.h"

namespace graphfit::test {
namespace {

std::vector<std::string> stage_paths(const Model& model) {
  std::vector<std::string> paths;
  for (const auto& stage : model.stages()) paths.push_back(stage->path());
  return paths;
}

/// The state after each stage, by its path.
std::map<std::string, State> trace_of(Model& model, const Graph& graph) {
  std::map<std::string, State> states;
  Context context;
  State state;
  for (const auto& stage : model.stages()) states[stage->path()] = state = model.run(*stage, graph, state, context);
  return states;
}

const PreparedData& two_graphs() {
  static const PreparedData data = all_for_training(collection_of({{6, 14}, {4, 5}}));
  return data;
}

TEST(Models, AreFlatListsOfNamedStages) {
  ModelOptions options = model_of("gcn", 4, 2, Norm::layer, 0.5);
  options.residual = true;
  EXPECT_THAT(stage_paths(Model(options, {.output_level = Level::graph})),
              ElementsAre("input", "input_dropout", "layer0.link0", "norm0", "skip1", "layer1.link0", "norm1",
                          "residual1", "readout", "head"));
  options.activation = Activation::elu;
  options.layers[0].repeat = 1;
  EXPECT_THAT(stage_paths(Model(options, {})),
              ElementsAre("input", "input_dropout", "layer0.link0", "norm0", "activation0", "dropout0", "head"));
  options.layers = {{recipe<Gcn>("gcn")}};
  EXPECT_THAT(stage_paths(Model(options, {})), ElementsAre("input", "input_dropout", "layer0.link0"));
  EXPECT_THAT(stage_paths(Model({}, {})), ElementsAre("input", "head"));
}

TEST(Models, MayLeaveTheirLastLayerBare) {
  const Model model({.layers = {{recipe<Sage>("sage"), 4, 2}}, .norm = Norm::layer, .bare_last_layer = true}, {});
  std::vector<std::string> paths;
  for (const auto& stage : model.stages()) paths.push_back(stage->path());
  EXPECT_THAT(paths, ElementsAre("input", "layer0", "norm0", "layer1", "head"));
}

TEST(Models, ExpandCategoriesOneHotBesideTheNumbers) {
  const Graph graph = graph_of(2, {},
                               {.node = {{attribute::numeric, at::tensor({7.0F, 8.0F}).view({2, 1})},
                                         {attribute::categorical, at::tensor({1, 0, -1, 2}).view({2, 2})}}});
  Context context;
  const Model model({}, {.node = {1, {2, 3}}});
  EXPECT_THAT(values_of(model.stages()[0]->forward(graph, {}, context).node),
              ElementsAre(7, 0, 1, 1, 0, 0, 8, 0, 0, 0, 0, 1));
}

TEST(Models, TakeTheirWeightsFromTheSeedAndLeaveTheGlobalGenerator) {
  const auto weight = [](uint64_t seed) { return Model(model_of("gin", 4, 1), {}, seed).parameters().front(); };
  at::manual_seed(1);
  const Tensor expected = at::rand({3});
  at::manual_seed(1);
  EXPECT_TRUE(weight(5).equal(weight(5)));
  EXPECT_FALSE(weight(5).equal(weight(6)));
  EXPECT_TRUE(at::rand({3}).equal(expected));
}

TEST(Models, DropoutDependsOnSiteSeedAndStepButNotOnEarlierCalls) {
  Model model(model_of("gcn", 64, 1, Norm::none, 0.5), {});
  const auto mask = [&](size_t stage, Context context) {
    return model.stages()[stage]->forward(graph_of(4, {}), {at::ones({4, 64})}, context).node;
  };
  const Tensor first = mask(1, {1, 2});
  EXPECT_FALSE(first.equal(mask(3, {1, 2})));
  EXPECT_FALSE(first.equal(mask(1, {2, 2})));
  EXPECT_FALSE(first.equal(mask(1, {1, 3})));
  EXPECT_TRUE(first.equal(mask(1, {1, 2})));
  model.eval();
  EXPECT_TRUE(mask(1, {}).equal(at::ones({4, 64})));
}

TEST(Models, RefuseWeightsOfAnotherShape) {
  Model model(model_of("gcn", 4, 1), {});
  EXPECT_THAT(error_of([&] { load_weights(model, weights_of(Model(model_of("gcn", 5, 1), {}))); }),
              HasSubstr("in the weights, but"));
}

TEST(Models, PutTheHopsOfALayerIntoTheFlatList) {
  const Model model({.layers = {{recipe<Appnp>("appnp", {.hops = 2})}}}, {});
  EXPECT_THAT(stage_paths(model), ElementsAre("input", "layer0.link0", "layer0.link1", "layer0.link2"));
  for (const auto& stage : model.stages()) EXPECT_LE(stage->reach(), Reach::one_hop);
}

TEST(Models, JoinTheOutputsOfAllLayersAfterTheirResiduals) {
  for (const auto mode : {JumpingKnowledge::concat, JumpingKnowledge::max, JumpingKnowledge::sum}) {
    ModelOptions options = model_of("cheb", 4, 3);
    options.jumping_knowledge = mode;
    options.residual = true;
    Model model(options, two_graphs().shape);
    auto states = trace_of(model, two_graphs().graph);
    EXPECT_TRUE(states["residual1"].node.equal(states["norm1"].node + states["norm0"].node));
    const Tensor all = at::stack({states["norm0"].node, states["residual1"].node, states["residual2"].node}, 1);
    const Tensor expected = mode == JumpingKnowledge::concat ? all.flatten(1)
                            : mode == JumpingKnowledge::max  ? all.amax(1)
                                                             : all.sum(1);
    EXPECT_LT(relative_error(states["join"].node, expected), 1e-6);
  }
}

TEST(Models, GiveGcniiItsInitialFeaturesFromBeforeTheDropout) {
  Model model({.layers = {{recipe<LinearLayer>("linear"), 16}, {recipe<GcnII>("gcnii"), 16, 2}}, .dropout = 0.5},
              two_graphs().shape);
  auto states = trace_of(model, two_graphs().graph);
  EXPECT_TRUE(states["layer2"].initial.equal(states["activation0"].node));
  EXPECT_FALSE(states["layer2"].initial.equal(states["dropout0"].node));
}

TEST(Models, AVirtualNodeJoinsTheNodesOfOneGraphAndNoOthers) {
  ModelOptions options = model_of("linear", 8, 2);
  options.virtual_node = true;
  Model model(options, {.node = {3}});
  const auto outputs = [&](const Tensor& x) {
    Context context;
    return model.forward(two_graphs().graph.with_attributes({.node = {{attribute::numeric, x}}}), context);
  };
  const Tensor x = at::randn({10, 3});
  const Tensor before = outputs(x);
  x[0].add_(5);
  EXPECT_THAT(values_of(outputs(x).ne(before).any(1)), ElementsAre(1, 1, 1, 1, 1, 1, 0, 0, 0, 0));
}

TEST(Models, AnEmbeddingIsALinearMapOfTheOneHotFeatures) {
  const Graph graph = graph_of(2, {{0, 1}},
                               {.node = {{attribute::numeric, at::tensor({7.0F, 8.0F}).view({2, 1})},
                                         {attribute::categorical, at::tensor({1, 0, -1, 2}).view({2, 2})}},
                                .edge = {{attribute::categorical, at::tensor({3}).view({1, 1})}}});
  Model model({.layers = {{recipe<Gine>("gine"), 4}}, .embedding = 5, .edge_embedding = 2},
              {.node = {1, {2, 3}}, .edge = {0, {4}}});
  const TensorMap w = weights_of(model);
  const Tensor one_hot = at::tensor({0.F, 1.F, 1.F, 0.F, 0.F, 0.F, 0.F, 0.F, 0.F, 1.F}).view({2, 5});
  const State state = trace_of(model, graph)["input"];
  EXPECT_LT(
      relative_error(state.node, one_hot.mm(w.at("input.node.table").slice(0, 0, 5)) +
                                     at::linear(graph.attribute(Level::node, attribute::numeric),
                                                w.at("input.node.numeric.weight"), w.at("input.node.numeric.bias"))),
      1e-6);
  EXPECT_TRUE(state.edge[0].equal(w.at("input.edge.table")[3]));
}

TEST(Models, ScoreWantedPairsByTheDotProductOfTheLastLayer) {
  Model model(model_of("gcn", 4, 1), {.output_level = Level::edge, .scores_links = true});
  const Graph graph = random_graph(6, 12, 0);
  const Tensor z = trace_of(model, graph)["layer0.link0"].node;
  Context context{.wanted = {.pairs = graph_of(6, {{5, 0}, {2, 3}})}};
  EXPECT_LT(relative_error(model.forward(graph, context), at::stack({z[5].dot(z[0]), z[2].dot(z[3])}).view({2, 1})),
            1e-6);
}

TEST(Models, SayWhichLayersCannotUseWhatTheEdgesCarry) {
  const auto warnings_of = [](const std::vector<std::string>& types) {
    const Warnings warnings;
    ModelOptions options;
    for (const std::string& type : types) options.layers.push_back({builtins().find<Stage>(type), 4});
    const Model model(options, {.edge = {2}, .has_edge_weights = true, .relations = 2});
    return warnings.text();
  };
  EXPECT_THAT(warnings_of({"gine", "gcn", "rgcn"}), Mentions("gcn and rgcn cannot use the data's edge features",
                                                             "gine and rgcn cannot use the data's edge weights",
                                                             "gcn and gine cannot use the data's edge types"));
  EXPECT_THAT(warnings_of({"linear"}), IsEmpty());
}

TEST(Models, ExplainALayerThatTheDataOrItsWidthCannotServe) {
  const auto error = [](const Recipe<Stage>& layer) { return error_of([&] { Model({.layers = {{layer, 6}}}, {}); }); };
  EXPECT_THAT(error(recipe<Gine>("gine")), Mentions("needs edge features", "use gin"));
  EXPECT_THAT(error(recipe<Rgcn>("rgcn")), Mentions("typed edges", "\"type\""));
  EXPECT_THAT(error(recipe<Gat>("gat", {.heads = 4})), HasSubstr("6 is no multiple of 4"));
  EXPECT_THAT(error(recipe<GcnII>("gcnii")), HasSubstr("{type: linear, width: 6}"));
  EXPECT_THAT(error_of([] { Model({.layers = {{recipe<Gcn>("gcn")}}}, {.output_level = Level::edge}); }),
              HasSubstr("needs a width"));
}

TEST(Models, InBfloat16RoundTheirProductsAndKeepFloat32Elsewhere) {
  for (const std::string& layer : test_registry().names(Stage::kind_name)) {
    ModelOptions options = model_of(layer, 16, 2, Norm::layer, 0.2);
    options.embedding = 16;
    options.virtual_node = true;
    options.readout = builtins().find<Readout>(layer.size() % 2 == 0 ? "set2set" : "attention");
    const auto run = [&](bool rounds) {
      Model model(options, two_graphs().shape);
      model.set_bfloat16(rounds);
      Context context;
      const Tensor outputs = model.forward(two_graphs().graph, context);
      outputs.sum().backward();
      EXPECT_EQ(outputs.scalar_type(), at::kFloat);
      EXPECT_TRUE(flat_gradient(model).isfinite().all().item<bool>()) << layer;
      return trace_of(model, two_graphs().graph)["norm1"].node;
    };
    const double error = relative_error(run(true), run(false));
    EXPECT_GT(error, 1e-4) << layer;
    EXPECT_LT(error, 0.05) << layer;
  }
}

}  // namespace
}  // namespace graphfit::test
