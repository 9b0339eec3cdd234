// Each case runs here and in real PyG, in float32 and from the same weights.

#include <set>

#include "support/checks.h"
#include "support/files.h"
#include "support/graphs.h"

namespace graphfit::test {
namespace {

struct PygCase {
  std::string name;  ///< the function in pyg_parts.py, a hyphen, and what it needs to know of the options
  std::function<std::shared_ptr<Stage>(const Dims&)> make;
  int64_t edge = 0;
  int64_t out = 4;
};

template <class Layer>
auto with(const typename Layer::Options& options) {
  return [options](const Dims& dims) { return std::make_shared<Layer>(dims, options); };
}

template <class Layer>
std::shared_ptr<Stage> plain(const Dims& dims) {
  return std::make_shared<Layer>(dims);
}

std::vector<PygCase> pyg_cases() {
  using enum Pna::Aggregator;
  const Pna::Options every_aggregator{.aggregators = {mean, min, max, std, sum}};
  return {{"gcn-narrowing", with<Gcn>({})},
          {"gcn-widening", with<Gcn>({}), 0, 10},
          {"sage-mean", with<Sage>({})},
          {"sage-sum", with<Sage>({Sage::Reduction::sum}), 0, 10},
          {"sage-max", with<Sage>({Sage::Reduction::max})},
          {"sage-min", with<Sage>({Sage::Reduction::min})},
          {"sage-lstm", with<Sage>({Sage::Reduction::lstm})},
          {"gin-trained_eps", with<Gin>({.train_eps = true})},
          {"gine-fixed_eps", with<Gine>({.eps = 0.25}), 3},
          {"gat-concat", with<Gat>({.heads = 2})},
          {"gat-edges_mean", with<Gat>({.heads = 2, .concat = false}), 3},
          {"gat-edges_no_loops", with<Gat>({.heads = 2, .loops = false}), 3},
          {"gatv2-mean", with<GatV2>({.heads = 2, .concat = false})},
          {"gatv2-edges", with<GatV2>({.heads = 2}), 3},
          {"transformer-mean", with<GraphTransformer>({.heads = 2, .concat = false})},
          {"transformer-edges", with<GraphTransformer>({.heads = 2}), 3},
          {"gated_gcn-edges", plain<GatedGcn>, 3},
          {"res_gated_gcn-plain", plain<ResGatedGcn>},
          {"res_gated_gcn-edges", plain<ResGatedGcn>, 3},
          {"pna-plain", with<Pna>(every_aggregator)},
          {"pna-edges", with<Pna>(every_aggregator), 3},
          {"linear-plain", plain<LinearLayer>},
          {"appnp-plain", with<Appnp>({.hops = 4, .alpha = 0.2})},
          {"lightgcn-plain", with<LightGcn>({.hops = 3}), 0, 6},
          {"sgc-narrowing", with<Sgc>({.hops = 3})},
          {"sgc-widening", with<Sgc>({.hops = 3}), 0, 10},
          {"gcnii-third", with<GcnII>({}), 0, 6},
          {"cheb-one_hop", with<Cheb>({.hops = 1})},
          {"cheb-four_hops", with<Cheb>({.hops = 4})},
          {"rgcn-plain", with<Rgcn>({})},
          {"rgcn-bases", with<Rgcn>({.bases = 2})},
          {"hgt-gated", with<Hgt>({.heads = 2}), 0, 6},
          {"simple_hgn-plain", with<SimpleHgn>({.heads = 2})},
          {"edge_conditioned-sum", with<EdgeConditioned>({.hidden = 5}), 3},
          {"edge_conditioned-mean", with<EdgeConditioned>({.reduce = Reduce::mean}), 3},
          {"gps-layer", with<Gps>({.heads = 2}), 3, 6},
          {"gps-batch", with<Gps>({.heads = 2, .norm = Norm::batch}), 3, 6},
          {"graph_norm-plain", [](const Dims& dims) { return std::make_shared<GraphNorm>(dims.in); }},
          {"attention_readout-plain", plain<AttentionReadout>},
          {"set2set-plain", with<Set2SetReadout>({})}};
}

/// Writes the case, and returns our outputs and gradients.
TensorMap run_here(const PygCase& given, const Graph& graph, const fs::path& file) {
  const Tensor degrees = at::diff(graph.incoming().offsets);
  const auto stage = given.make({6, given.out, given.edge, 3, 3, degrees.log1p().mean().item<double>()});
  TensorMap leaves = parameters_of(*stage);
  for (const auto& [name, tensor] : leaves) tensor.detach().add_(at::randn_like(tensor), 0.1);
  State input{.node = leaves["input.node"] = at::randn({graph.num_nodes(), 6}).requires_grad_()};
  if (given.edge > 0) input.edge = leaves["input.edge"] = at::randn({graph.num_edges(), given.edge}).requires_grad_();
  input.initial = input.node.cos();

  TensorMap written{{"graph.edges", at::stack({graph.incoming().indices, graph.edge_targets()}).to(at::kLong)},
                    {"graph.batch", graph.node_graphs().to(at::kLong)},
                    {"graph.weights", graph.attribute(Level::edge, attribute::weight)},
                    {"graph.types", graph.attribute(Level::edge, attribute::type).to(at::kLong)},
                    {"graph.out", at::tensor(given.out)}};
  written.insert(leaves.begin(), leaves.end());
  save_safetensors(file, written);

  Context context;
  const State state = stage->forward(graph, input, context);
  Tensor outputs = state.node.defined() ? state.node : state.graph;
  if (state.edge.defined() && !state.edge.is_same(input.edge)) outputs = at::cat({outputs, state.edge});
  outputs.sin().sum().backward();
  TensorMap results{{"outputs", outputs.detach()}};
  for (const auto& [name, tensor] : leaves) results[name] = tensor.grad();
  return results;
}

TEST(Pyg, EachLayerGivesItsOutputsAndGradientsFromTheSameWeights) {
  SKIP_WITHOUT_PYTHON();
  // Directed, with loops, duplicates and nodes that no edge reaches. Of a node's several loops, PyG's GCN keeps any
  // one.
  Graph graph = all_for_training(collection_of({{30, 70}, {1, 0}, {12, 30}, {12, 9}})).graph;
  Attributes attributes = graph.attributes();
  attributes.edge[attribute::weight] =
      attributes.edge[attribute::weight].masked_fill(graph.edge_targets().eq(graph.incoming().indices), 0.7);
  graph = graph.with_attributes(attributes);
  ASSERT_LT(without_loops(graph).num_edges(), graph.num_edges());
  ASSERT_LT(without_duplicates(graph.with_attributes({})).num_edges(), graph.num_edges());

  const Scratch folder;
  std::map<std::string, TensorMap> ours;
  for (const PygCase& given : pyg_cases()) ours[given.name] = run_here(given, graph, folder / (given.name + ".case"));
  const Outcome python =
      run_program("python", {source_path("tests/references/pyg_parts.py"), folder.path()}, folder.path());
  ASSERT_EQ(python.status, 0) << python.err;

  double worst = 0;
  for (const auto& [name, results] : ours) {
    const TensorMap theirs = load_safetensors(folder / (name + ".expected"));
    ASSERT_EQ(theirs.size(), results.size()) << name;
    for (const auto& [part, expected] : theirs) {
      // A gradient that is 0 in theory, such as that of a bias before a softmax, is all rounding.
      const double error =
          (results.at(part) - expected).norm().item<double>() / std::max(expected.norm().item<double>(), 1.0);
      EXPECT_LT(error, 1e-4) << name << ": " << part;
      worst = std::max(worst, error);
    }
  }
  RecordProperty("worst_error", fmt::to_string(worst));
}

TEST(Pyg, NoBuiltInLayerLacksACase) {
  std::set<std::string> covered;
  for (const PygCase& given : pyg_cases()) covered.insert(given.name.substr(0, given.name.find('-')));
  for (const std::string& name : builtins().names(Stage::kind_name)) EXPECT_THAT(covered, Contains(name));
}

}  // namespace
}  // namespace graphfit::test
