#include "nn/typed/per_relation.h"

#include <numeric>

#include "core/fail.h"
#include "core/tensors.h"
#include "graph/block.h"
#include "graph/given_keys.h"
#include "graph/on_gpu.h"
#include "graph/storage.h"
#include "graphfit/graph/edit.h"
#include "nn/pieces.h"
#include "nn/typed/relation_messages.h"
#include "ops/device_switch.h"
#include "ops/sparse_matrix.h"

namespace graphfit {
namespace {

/// What one copy of the layer is for.
struct Duty {
  int32_t relation;  ///< or -1
  int32_t target_type;
};

std::vector<Duty> duties_of(const GraphTypes& types) {
  std::vector<Duty> duties;
  for (const int32_t relation : types.wanted_relations())
    duties.push_back({relation, types.relations[relation].target});
  for (const int32_t type : types.wanted_types()) {
    if (std::ranges::count(duties, type, &Duty::target_type) == 0) duties.push_back({-1, type});
  }
  return duties;
}

/// All nodes, with the edges of one relation. Blocks are pieces of it, and so have its degrees and keys.
Graph whole_relation(const Graph& whole, int32_t relation) {
  return whole.cached_graph(fmt::format("graphfit.relation.{}", relation), [&](const Graph& /*same*/) {
    Attributes keys;
    for (const Level level : {Level::node, Level::edge}) {
      if (const Tensor given = whole.attribute(level, attribute::given_keys); given.defined())
        keys.at(level)[attribute::given_keys] = given;
    }
    return select_edges(whole.with_attributes(std::move(keys)),
                        whole.attribute(Level::edge, attribute::type).eq(relation));
  });
}

/// int64 [edges] Each one's number among those of its relation.
Tensor places_in_relation(const Graph& whole) {
  std::vector<int64_t> places = to_vector<int64_t>(whole.attribute(Level::edge, attribute::type));
  std::map<int64_t, int64_t> counts;
  for (int64_t& place : places) place = counts[place]++;
  return to_tensor(places);
}

/// A block for each duty, then the matrix that gathers all their nodes from x, then the one that adds up their outputs.
std::vector<Graph> cut_by_relation(const Graph& graph, const GraphTypes& types) {
  const auto& origin = graph.storage().origin;
  const Graph& whole = origin ? origin->whole : graph;
  const Tensor nodes_in_whole = origin ? origin->nodes.listed() : at::arange(graph.num_nodes());
  const Tensor all_places = whole.cached("graphfit.places_in_relation", places_in_relation);
  const Tensor edge_places = origin ? origin->edges.of(all_places) : all_places;

  const std::vector<Duty> duties = duties_of(types);
  std::vector<std::vector<TypedEdge>> edges = edges_by_relation(graph, types);
  edges.resize(duties.size());
  std::vector<Graph> graphs;
  std::vector<int32_t> all_nodes;
  std::vector<int32_t> all_targets;
  for (size_t i = 0; i < duties.size(); ++i) {
    std::vector<int64_t> targets;
    for (const auto& [type, first, count] : type_runs(graph)) {
      for (int64_t node = first; type == duties[i].target_type && node < std::min(first + count, graph.num_targets());
           ++node)
        targets.push_back(node);
    }
    std::vector<int32_t> offsets{0};
    std::vector<int64_t> sources;
    std::vector<int64_t> numbers;
    for (auto edge = edges[i].begin(); const int64_t target : targets) {
      for (; edge != edges[i].end() && edge->target == target; ++edge) {
        sources.push_back(edge->source);
        numbers.push_back(edge->number);
      }
      offsets.push_back(static_cast<int32_t>(sources.size()));
    }
    BlockNumbering numbering = number_block<int64_t>(graph.num_nodes(), targets, sources);
    all_nodes.insert(all_nodes.end(), numbering.nodes.begin(), numbering.nodes.end());
    all_targets.insert(all_targets.end(), targets.begin(), targets.end());
    for (int64_t& node : numbering.nodes) node = nodes_in_whole.const_data_ptr<int64_t>()[node];
    graphs.push_back(make_block(whole_relation(whole, duties[i].relation), to_tensor(offsets), numbering,
                                {edge_places.take(to_tensor(numbers))}));
  }
  const auto selection = [](const std::vector<int32_t>& rows, int64_t columns) {
    return matrix_graph({at::arange(std::ssize(rows) + 1, at::kInt), to_tensor(rows)}, columns);
  };
  graphs.insert(graphs.end(), {selection(all_nodes, graph.num_nodes()), selection(all_targets, graph.num_targets())});
  return graphs;
}

/// The links of a chain that follow its hop see the targets alone.
Tensor run_on_block(const std::shared_ptr<Stage>& layer, const Graph& block, State state, Context& context) {
  bool has_hopped = false;
  const auto only_targets = [](const Graph& on_cpu) {
    return rows_of(on_cpu.storage().origin->whole, nodes_in_whole(on_cpu).indices.narrow(0, 0, on_cpu.num_targets()));
  };
  for (const auto& link : flattened(layer)) {
    state =
        link->forward(has_hopped ? block.cached_graph("graphfit.only_targets", only_targets) : block, state, context);
    has_hopped = has_hopped || link->reach() == Reach::one_hop;
  }
  if (!state.node.defined() || state.node.size(0) != block.num_targets()) {
    fail(
        "{}: a relation's block has more sources than targets, and this layer must give a row for each target. See "
        "target_rows.",
        layer->path());
  }
  return widened(state.node);
}

}  // namespace

PerRelation::PerRelation(const Recipe<Stage>& layer, const Dims& dims) : types_(dims.types), width_(dims.out) {
  for (const auto& [relation, type] : duties_of(*types_)) {
    const std::string name = relation < 0 ? fmt::format("type{}", type) : fmt::format("relation{}", relation);
    copies_.push_back(register_module(name, layer.make({dims.in, dims.out, 0, dims.depth, 0, dims.mean_log_degree})));
  }
}

State PerRelation::forward(const Graph& graph, const State& state, Context& context) {
  const std::vector<Graph> graphs = cached_graphs(
      graph, name_with_types("blocks", *types_), [&](const Graph& on_cpu) { return cut_by_relation(on_cpu, *types_); });
  const SparseMatrix of_nodes{graphs[copies_.size()]};
  const SparseMatrix of_targets{graphs.back()};
  const auto split_by = [&](const Tensor& rows, int64_t (Graph::*count)() const) {
    std::vector<int64_t> counts(copies_.size());
    for (size_t i = 0; i < counts.size(); ++i) counts[i] = (graphs[i].*count)();
    return rows.split_with_sizes(counts);
  };
  const std::vector<Tensor> inputs = split_by(multiply(of_nodes, state.node), &Graph::num_nodes);
  const std::vector<Tensor> initial =
      reads().initial ? split_by(multiply(of_targets, target_rows(graph, state.initial)), &Graph::num_targets)
                      : std::vector<Tensor>(copies_.size());

  // So that a chunk with no wanted target has a gradient, as the others do.
  std::vector<Tensor> outputs{inputs[0].narrow(0, 0, 0).sum(1, /*keepdim=*/true).expand({0, width_})};
  for (size_t i = 0; i < copies_.size(); ++i) {
    if (graphs[i].num_targets() > 0)
      outputs.push_back(run_on_block(copies_[i], graphs[i], {.node = inputs[i], .initial = initial[i]}, context));
  }
  return state.with_node(multiply(of_targets.transposed(), at::cat(outputs)));
}

}  // namespace graphfit
