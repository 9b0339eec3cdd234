#include "graphfit/testing/check_layer.h"

#include "core/fail.h"
#include "core/generator_guard.h"
#include "core/tensors.h"
#include "graph/block.h"
#include "graph/collation.h"
#include "graph/storage.h"
#include "graphfit/graph/edit.h"
#include "graphfit/nn/model.h"
#include "nn/pieces.h"

namespace graphfit::testing {
namespace {

using EdgeList = std::vector<std::pair<int64_t, int64_t>>;

double difference(const Tensor& actual, const Tensor& expected) {
  if (actual.sizes() != expected.sizes()) return INFINITY;
  return (actual - expected).norm().item<double>() / std::max(expected.norm().item<double>(), 1e-3);
}

/// The graphs carry the layer's inputs as their numeric features, so that these follow any edit.
class LayerCheck {
 public:
  LayerCheck(const Recipe<Stage>& layer, const LayerCheckOptions& options)
      : options_(options),
        random_(RandomKey(options.seed)),
        layer_(holder_.register_module("layer", layer.make(options.dims))) {
    assign_paths(holder_);
    for (const auto& [name, tensor] : weights_of(*layer_)) {
      if (tensor.is_floating_point()) tensor.set_data(tensor.detach().to(at::kDouble));
    }
    // Initial values such as a bias of 0 would hide mistakes.
    for (const Tensor& parameter : layer_->parameters()) parameter.detach().add_(at::randn_like(parameter), 0.1);
  }

  std::vector<std::string> run() {
    attempt("on a random graph", [&] { check_gradients(); });
    attempt("with its nodes renumbered", [&] { check_equivariance(); });
    attempt("beside other graphs", [&] { check_packing(); });
    attempt("on a path", [&] { check_reach(); });
    attempt("on a block, which has more sources than targets (see target_rows)", [&] { check_blocks(); });
    check_awkward_graphs();
    return problems_;
  }

 private:
  void attempt(const std::string& where, const std::function<void()>& check) {
    try {
      check();
    } catch (const c10::Error& error) {
      problems_.push_back(fmt::format("it throws {}: {}", where, error.what_without_backtrace()));
    } catch (const std::exception& error) {
      problems_.push_back(fmt::format("it throws {}: {}", where, error.what()));
    }
  }

  void expect_near(const Tensor& actual, const Tensor& expected, double tolerance, const std::string& problem) {
    const double error = difference(actual, expected);
    if (std::isnan(error) || error > tolerance) problems_.push_back(fmt::format("{} (by {:.1e}).", problem, error));
  }

  Graph make_graph(const std::vector<int64_t>& graph_offsets, const EdgeList& edges) const {
    std::vector<int64_t> sources;
    std::vector<int64_t> targets;
    for (const auto& [source, target] : edges) {
      sources.push_back(source);
      targets.push_back(target);
    }
    const int64_t count = std::ssize(edges);
    const Dims& dims = options_.dims;
    Attributes attributes{.node = {{attribute::numeric, at::randn({graph_offsets.back(), dims.in}, at::kDouble)}},
                          .edge = {{attribute::weight, at::rand({count}) + 0.5}}};
    if (dims.edge > 0) attributes.edge[attribute::numeric] = at::randn({count, dims.edge}, at::kDouble);
    if (dims.relations > 0) attributes.edge[attribute::type] = at::randint(dims.relations, {count}, at::kInt);
    return Graph::from_edges(to_tensor(sources), to_tensor(targets), graph_offsets.back(), std::move(attributes),
                             to_tensor(graph_offsets));
  }

  /// Directed, with two edges for each node.
  Graph random_graphs(const std::vector<int64_t>& sizes) {
    std::vector<int64_t> offsets{0};
    EdgeList edges;
    for (const int64_t nodes : sizes) {
      for (int64_t i = 0; i < 2 * nodes; ++i) {
        const int64_t source = offsets.back() + random_.below(nodes);
        edges.emplace_back(source, offsets.back() + random_.below(nodes));
      }
      offsets.push_back(offsets.back() + nodes);
    }
    return make_graph(offsets, edges);
  }

  State input_of(const Graph& graph) const {
    const Tensor x = graph.attribute(Level::node, attribute::numeric);
    return {.node = x,
            .edge = layer_->reads().edge_features ? graph.attribute(Level::edge, attribute::numeric) : Tensor(),
            .initial = layer_->reads().initial ? x.sin() : Tensor()};
  }

  State forward(const Graph& graph, bool training) {
    layer_->train(training);
    Context context{options_.seed, 1};
    State output = layer_->forward(graph, input_of(graph), context);
    if (output.node.sizes() != at::IntArrayRef{graph.num_targets(), options_.dims.out}) {
      fail("the output is [{}], where [{}, {}] is due.", fmt::join(output.node.sizes(), ", "), graph.num_targets(),
           options_.dims.out);
    }
    if (!output.kept.empty()) fail("it leaves {} on State::kept.", output.kept.size());
    if (output.edge.defined() && output.edge.size(1) != layer_->edge_width(options_.dims.edge))
      fail("State::edge has {} columns, which edge_width does not say.", output.edge.size(1));
    return output;
  }

  /// A sum over rows, which depends on every output.
  static Tensor loss_of(const State& state) {
    const auto of_rows = [](const Tensor& rows) { return (rows + at::arange(rows.size(1))).sin().sum(); };
    return state.edge.defined() ? of_rows(state.node) + of_rows(state.edge) : of_rows(state.node);
  }

  static TensorMap differentiable_inputs(const Graph& graph) {
    TensorMap inputs{{"the node features", graph.attribute(Level::node, attribute::numeric).requires_grad_()}};
    if (const Tensor edge = graph.attribute(Level::edge, attribute::numeric); edge.defined())
      inputs["the edge features"] = edge.requires_grad_();
    return inputs;
  }

  /// Each one's gradient, with zeros for those that the loss does not reach.
  static TensorMap gradients_of(const Tensor& loss, const TensorMap& tensors) {
    for (const auto& [name, tensor] : tensors) tensor.mutable_grad() = at::zeros_like(tensor);
    if (loss.requires_grad()) loss.backward();
    TensorMap gradients;
    for (const auto& [name, tensor] : tensors) gradients[name] = tensor.grad();
    for (const auto& [name, tensor] : tensors) tensor.mutable_grad().reset();  // only now, since two may be one
    return gradients;
  }

  static Tensor flat(const TensorMap& tensors) {
    std::vector<Tensor> pieces{at::empty({0}, at::kDouble)};
    for (const auto& [name, tensor] : tensors) pieces.push_back(tensor.flatten());
    return at::cat(pieces);
  }

  void check_gradients() {
    const Graph graph = random_graphs({9, 6});
    TensorMap tensors = differentiable_inputs(graph);
    tensors.merge(parameters_of(*layer_));
    const GeneratorGuard generator(at::kCPU);
    const auto loss = [&] {
      generator.reseed(options_.seed);  // so that LibTorch's dropout is left for `check_packing` to find
      return loss_of(forward(graph, true));
    };
    TensorMap directions;
    for (const auto& [name, tensor] : tensors) directions[name] = at::randn_like(tensor);
    const TensorMap gradients = gradients_of(loss(), tensors);

    constexpr double step = 1e-6;
    const at::NoGradGuard no_gradients;
    for (const auto& [name, tensor] : tensors) {
      if (!tensor.requires_grad()) continue;
      const Tensor start = tensor.clone();
      tensor.add_(directions[name], step);
      const Tensor above = loss();
      tensor.sub_(directions[name], 2 * step);
      const Tensor slope = (above - loss()) / (2 * step);
      tensor.copy_(start);
      expect_near((gradients.at(name) * directions[name]).sum(), slope, 1e-4,
                  fmt::format("the gradient of {} differs from finite differences", name));
    }
  }

  void check_equivariance() {
    if (!options_.equivariant) return;
    const Graph graph = random_graphs({14});
    const Tensor order = at::randperm(graph.num_nodes());
    expect_near(forward(select_nodes(graph, order), false).node, forward(graph, false).node.index_select(0, order),
                1e-9, "renumbering the nodes changes the outputs");
  }

  void check_packing() {
    const bool training = layer_->reach() != Reach::whole_step;
    const Graph collection = random_graphs({7, 0, 1, 12, 7});
    const auto run = [&](const std::vector<std::vector<int64_t>>& packs) {
      std::vector<Tensor> outputs;
      Tensor loss = at::zeros({}, at::kDouble);
      for (const std::vector<int64_t>& members : packs) {
        const State state = forward(Collation(collection, members, members).finish(), training);
        outputs.push_back(state.node.detach());
        loss = loss + loss_of(state);
      }
      return std::pair(at::cat(outputs), flat(gradients_of(loss, parameters_of(*layer_))));
    };
    const auto whole = run({{0, 1, 2, 3, 4}});
    const auto split = run({{0}, {1, 2, 3}, {4}});
    const size_t before = problems_.size();
    expect_near(split.first, whole.first, 1e-9,
                "a graph's outputs depend on what it is packed with; use graphfit::dropout, and take no statistics "
                "across graphs");
    if (problems_.size() == before) expect_near(split.second, whole.second, 1e-9, "the gradient depends on packing");
  }

  // An executor goes by the reach of each link. In 0 > 1 > 2 > 3, a change to node 1 may reach node 2 in one hop.
  void check_reach() {
    const Graph path = make_graph({0, 4}, {{0, 1}, {1, 2}, {2, 3}});
    const at::NoGradGuard no_gradients;
    layer_->eval();
    Context context;
    State state = input_of(path);
    for (const auto& link : flattened(layer_)) {
      State changed = state;
      const auto change = [](Tensor& rows) { (rows = rows.clone())[1].add_(at::randn_like(rows[1])); };
      change(changed.node);
      std::ranges::for_each(changed.kept, change);
      state = link->forward(path, state, context);
      if (link->reach() > Reach::one_hop) continue;
      const Tensor beyond =
          to_tensor(link->reach() == Reach::row ? std::vector<int64_t>{0, 2, 3} : std::vector<int64_t>{0, 3});
      expect_near(link->forward(path, changed, context).node.index_select(0, beyond),
                  state.node.index_select(0, beyond), 1e-9, link->path() + " reads further than its reach() says");
    }
  }

  // Sampling and streaming give a link that reads one hop only some of the targets, and their sources.
  void check_blocks() {
    const Graph graph = random_graphs({14});
    const Graph block = block_of(graph, 5, 9);
    const Graph::Storage::Origin& origin = *block.storage().origin;
    const at::NoGradGuard no_gradients;
    layer_->eval();
    Context context;
    State state = input_of(graph);
    for (const auto& link : flattened(layer_)) {
      State part = state.with_node(origin.nodes.of(state.node));
      if (part.edge.defined()) part.edge = origin.edges.of(part.edge);
      if (part.initial.defined()) part.initial = part.initial.slice(0, 5, 9);
      for (Tensor& kept : part.kept) kept = kept.slice(0, 5, 9);
      state = link->forward(graph, state, context);
      if (link->reach() != Reach::one_hop) continue;
      expect_near(link->forward(block, part, context).node, state.node.slice(0, 5, 9), 1e-9,
                  link->path() + " differs on a block; take its sources' degrees from Graph::cached_by_node");
    }
  }

  void check_awkward_graphs() {
    EdgeList hub;
    for (int64_t source = 1; source < 300; ++source) hub.emplace_back(source, 0);
    const Graph first = random_graphs({5});
    Tensor at_first;
    attempt("on a random graph", [&] { at_first = forward(first, false).node; });
    const TensorMap saved = [&] {
      TensorMap weights = weights_of(*layer_);
      for (auto& [name, tensor] : weights) tensor = tensor.detach().clone();
      return weights;
    }();

    const std::map<std::string, Graph> graphs{
        {"with no nodes", make_graph({0, 0}, {})},
        {"on a single node", make_graph({0, 1}, {})},
        {"with no edges", make_graph({0, 5}, {})},
        {"with loops and duplicates", make_graph({0, 3}, {{0, 0}, {0, 0}, {0, 1}, {0, 1}})},
        {"on a hub", make_graph({0, 300}, hub)}};
    for (const auto& named : graphs) {
      attempt(named.first, [&] {
        TensorMap tensors = differentiable_inputs(named.second);
        tensors.merge(parameters_of(*layer_));
        const Tensor loss = loss_of(forward(named.second, true));
        if (!(loss + flat(gradients_of(loss, tensors)).sum()).isfinite().item<bool>())
          problems_.push_back(fmt::format("an output or a gradient is not finite {}.", named.first));
      });
    }
    load_weights(*layer_, saved);
    if (!at_first.defined()) return;
    attempt("on a second pass", [&] {
      expect_near(forward(first, false).node, at_first, 1e-12,
                  "its outputs depend on earlier graphs; keep what derives from a graph in Graph::cached");
    });
  }

  LayerCheckOptions options_;
  RandomStream random_;
  torch::nn::Module holder_;  // gives the layer a path
  std::shared_ptr<Stage> layer_;
  std::vector<std::string> problems_;
};

}  // namespace

std::vector<std::string> check_layer(const Recipe<Stage>& layer, const LayerCheckOptions& options) {
  const GeneratorGuard restores_generator(at::kCPU);
  restores_generator.reseed(options.seed);
  const at::AutoGradMode with_gradients(true);
  return LayerCheck(layer, options).run();
}

}  // namespace graphfit::testing
