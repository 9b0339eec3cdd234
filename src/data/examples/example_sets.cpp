#include "data/examples/example_sets.h"

#include <ranges>

#include "core/fail.h"
#include "core/tensors.h"
#include "core/threads.h"
#include "data/examples/gpu_examples.h"
#include "data/examples/shipment.h"
#include "data/examples/target_counts.h"
#include "graph/collation.h"
#include "graph/edgeless.h"
#include "graph/gpu_collation.h"
#include "graph/storage.h"
#include "graphfit/graph/edit.h"

namespace graphfit {
namespace {

class GraphExamples final : public Examples, public GpuExamples {
 public:
  GraphExamples(Graph collection, Labelled labelled, const std::vector<std::string>& graph_ids)
      : collection_(std::move(collection)), labelled_(std::move(labelled)) {
    const auto rows = elements<const int64_t>(labelled_.rows);
    for (int64_t graph = 0, first = 0; graph < collection_.num_graphs(); ++graph) {
      const int64_t end =
          std::ranges::lower_bound(rows, first_row(collection_, labelled_.level, graph + 1)) - rows.begin();
      if (end == first) continue;
      const auto first_of = [&](Level level, int64_t later) { return first_row(collection_, level, graph + later); };
      const PackSize size = size_of(collection_, first_of(Level::node, 0), first_of(Level::node, 1)) +
                            PackSize{.edges = first_of(Level::edge, 1) - first_of(Level::edge, 0),
                                     .targets = count_targets(labelled_.targets, first, end)};
      members_.push_back({graph, std::exchange(first, end), end, size});
      if (!graph_ids.empty()) ids_.push_back(graph_ids[graph]);
    }
    if (labelled_.level != Level::edge) return;
    pairs_ = collection_.with_attributes({.edge = collection_.attributes().edge});
    if (std::ssize(rows) < collection_.num_edges()) pairs_ = select_edges(*pairs_, labelled_.rows);
    pairs_->outgoing();
  }

  int64_t count() const override { return std::ssize(members_); }
  Level level() const override { return Level::graph; }
  int64_t row(int64_t example) const override { return members_.at(example).graph; }
  int64_t label(int64_t example) const override {
    return labelled_.level == Level::graph ? labelled_.label(members_.at(example).first) : -1;
  }
  std::string name(int64_t example) const override {
    return "graph " + (ids_.empty() ? std::to_string(row(example)) : ids_.at(example));
  }

  std::vector<int64_t> target_numbers(std::span<const Draw> draws) const override {
    std::vector<int64_t> numbers;
    for (const Draw& draw : draws) {
      for (int64_t i = members_.at(draw.example).first; i < members_[draw.example].end; ++i) numbers.push_back(i);
    }
    return numbers;
  }
  int64_t example_of_target(int64_t number) const override {
    return std::ranges::upper_bound(members_, number, {}, &Member::end) - members_.begin();
  }
  std::string target_name(int64_t number) const override {
    const int64_t example = example_of_target(number);
    if (labelled_.level == Level::graph) return name(example);
    return fmt::format("{}, its {} {} from 0", name(example), name_of(labelled_.level),
                       index_at(labelled_.rows, number) - first_row(collection_, labelled_.level, row(example)));
  }

  PackSize shared_size() const override { return {}; }
  PackSize size(int64_t example) const override { return members_.at(example).size; }

  std::future<Pack> collate(std::span<const Draw> draws, const StepKey& /*step*/, std::launch policy) const override {
    const Selection own = select(draws);
    return std::async(
        policy, [collation = Collation(collection_, own.graphs, own.positions),
                 pairs = pairs_ ? std::optional(Collation(*pairs_, own.graphs, own.positions)) : std::nullopt,
                 rows = own.rows, targets = own.targets, policy] {
          const BackgroundWork beside(policy == std::launch::async);
          return Pack{collation.finish(), {rows, pairs ? std::optional(pairs->finish()) : std::nullopt}, targets};
        });
  }

  std::vector<Graph> graphs_to_keep() const override {
    if (!can_collate_on_gpu(collection_)) return {};
    return pairs_ ? std::vector{collection_, *pairs_} : std::vector{collection_};
  }

  std::optional<Pack> collate_on_gpu(const std::vector<Graph>& kept, const PackOrder& order,
                                     const Sizes& /*sizes*/) const override {
    const Selection own = select(order.draws);
    Parcel parcel(kept[0].device());
    const Pack on_cpu{collection_, {own.rows}, own.targets};
    Pack pack = on_cpu;
    ship_rows(on_cpu, parcel, pack);
    GpuCollation collation(kept[0], own.graphs, own.positions, parcel);
    std::optional<GpuCollation> pairs;
    if (pairs_) pairs.emplace(kept[1], own.graphs, own.positions, parcel);
    parcel.deliver();
    pack.graph = collation.finish();
    if (pairs) pack.wanted.pairs = pairs->finish();
    return pack;
  }

 private:
  /// A graph, and where its targets lie in `labelled_`.
  struct Member {
    int64_t graph;
    int64_t first;
    int64_t end;
    PackSize size;
  };
  /// All of a pack but its graphs.
  struct Selection {
    std::vector<int64_t> graphs;
    std::vector<int64_t> positions;
    Tensor rows;
    Tensor targets;
  };

  Selection select(std::span<const Draw> draws) const {
    Selection own;
    std::vector<int64_t> chosen;
    std::vector<int64_t> nodes;
    int64_t packed_nodes = 0;
    for (const Draw& draw : draws) {
      const Member& member = members_.at(draw.example);
      own.graphs.push_back(member.graph);
      own.positions.push_back(draw.position);
      const int64_t shift = packed_nodes - first_row(collection_, Level::node, member.graph);
      for (int64_t i = member.first; i < member.end; ++i) {
        chosen.push_back(i);
        if (labelled_.level == Level::node) nodes.push_back(index_at(labelled_.rows, i) + shift);
      }
      packed_nodes += size(draw.example).nodes;
    }
    if (labelled_.level == Level::node) own.rows = to_tensor(nodes);
    own.targets = labelled_.targets.index_select(0, to_tensor(chosen));
    return own;
  }

  Graph collection_;
  Labelled labelled_;
  std::optional<Graph> pairs_;  // the labelled edges alone
  std::vector<Member> members_;
  std::vector<std::string> ids_;
};

class NodeExamples final : public LoneGraphExamples {
 public:
  NodeExamples(Graph graph, Labelled labelled, NodeNames names)
      : LoneGraphExamples(std::move(graph), std::move(labelled)), names_(std::move(names)) {}

  std::string name(int64_t example) const override { return "node " + names_(node(example)); }
  std::shared_ptr<const Examples> without_edges() const override;

 private:
  friend class RowExamples;

  Picked picked(const Tensor& examples, std::span<const Draw> /*draws*/, const StepKey& /*step*/) const override {
    return {labelled().rows.index_select(0, examples), labelled().targets.index_select(0, examples)};
  }

  NodeNames names_;
};

class RowExamples final : public Examples {
 public:
  explicit RowExamples(NodeExamples nodes) : nodes_(std::move(nodes)) {
    for (int64_t example = 0; example < count(); ++example) {
      const int64_t node = nodes_.node(example);
      sizes_.push_back(size_of(nodes_.graph(), node, node + 1) + nodes_.size(example));
    }
  }

  int64_t count() const override { return nodes_.count(); }
  Level level() const override { return Level::node; }
  int64_t row(int64_t example) const override { return nodes_.row(example); }
  int64_t label(int64_t example) const override { return nodes_.label(example); }
  std::string name(int64_t example) const override { return nodes_.name(example); }
  PackSize shared_size() const override { return {}; }
  PackSize size(int64_t example) const override { return sizes_.at(example); }

  std::future<Pack> collate(std::span<const Draw> draws, const StepKey& step, std::launch policy) const override {
    const Pack in_graph = nodes_.collate(draws, step, policy).get();
    Attributes attributes{.pools = in_graph.graph.attributes().pools};
    for (const auto& [name, tensor] : in_graph.graph.attributes().node)
      attributes.node[name] = tensor.index_select(0, in_graph.wanted.rows);
    const Tensor positions = at::empty({std::ssize(draws)}, at::kLong);
    std::ranges::transform(draws, positions.data_ptr<int64_t>(), &Draw::position);
    std::promise<Pack> ready;
    ready.set_value(
        {edgeless_graphs(at::arange(std::ssize(draws) + 1), positions, std::move(attributes)), {}, in_graph.targets});
    return ready.get_future();
  }

 private:
  NodeExamples nodes_;
  std::vector<PackSize> sizes_;
};

/// `links` are (target, source).
Graph without_links(const Graph& graph, const std::vector<std::pair<int64_t, int64_t>>& links) {
  const Tensor& offsets = graph.incoming().offsets;
  const Tensor is_kept = at::ones({graph.num_edges()}, at::kBool);
  for (const auto& [target, source] : links) {
    const auto edges = std::views::iota(index_at(offsets, target), index_at(offsets, target + 1));
    for (const int64_t edge : std::ranges::equal_range(
             edges, source, {}, [&](int64_t own) { return index_at(graph.incoming().indices, own); }))
      is_kept.data_ptr<bool>()[edge] = false;
  }
  return select_edges(graph, is_kept);
}

std::shared_ptr<const Examples> NodeExamples::without_edges() const { return std::make_shared<RowExamples>(*this); }

}  // namespace

LoneGraphExamples::LoneGraphExamples(Graph graph, Labelled labelled)
    : graph_(std::move(graph)), labelled_(std::move(labelled)) {
  // Now, since finding it takes memory that no step should have to leave room for. A mapped graph may never need it.
  if (!graph_.storage().is_mapped) graph_.outgoing();
}

int64_t LoneGraphExamples::row(int64_t example) const {
  return labelled_.dataset_rows.defined() ? index_at(labelled_.dataset_rows, checked(example)) : -1;
}

Picked LoneGraphExamples::pick(std::span<const Draw> draws, const StepKey& step) const {
  const Tensor examples = at::empty({std::ssize(draws)}, at::kLong);
  std::ranges::transform(draws, examples.data_ptr<int64_t>(), [&](const Draw& draw) { return checked(draw.example); });
  return picked(examples, draws, step);
}

std::future<Pack> LoneGraphExamples::collate(std::span<const Draw> draws, const StepKey& step,
                                             std::launch /*policy*/) const {
  std::promise<Pack> ready;  // there is no graph to copy, so a thread would gain little
  ready.set_value(pick(draws, step)
                      .on(hides_links_
                              ? without_links(graph_, supervised_links(step.draws.empty() ? draws : step.draws))
                              : graph_));
  return ready.get_future();
}

Pack Picked::on(const Graph& graph) const {
  if (nodes.dim() == 1 || are_tuples) return {graph, {nodes}, targets};
  // As an attribute, the targets follow the pairs into the order of a graph's edges.
  constexpr const char* carried = "graphfit.targets";
  Attributes attributes{.edge = of_pairs};
  attributes.edge[carried] = targets;
  const Graph pairs =
      Graph::from_edges(nodes.select(1, 0), nodes.select(1, 1), graph.num_nodes(), std::move(attributes));
  return {graph, {.pairs = pairs}, pairs.attribute(Level::edge, carried)};
}

int64_t LoneGraphExamples::checked(int64_t example) const {
  if (example < 0 || example >= count()) fail<Error>("there is no example {} among {}.", example, count());
  return example;
}

std::shared_ptr<const Examples> graph_examples(const Graph& collection, Labelled labelled,
                                               const std::vector<std::string>& graph_ids) {
  collection.outgoing();  // computed once here, and copied into each pack
  return std::make_shared<GraphExamples>(collection, std::move(labelled), graph_ids);
}

std::shared_ptr<const Examples> node_examples(const Graph& graph, Labelled labelled, NodeNames names) {
  return std::make_shared<NodeExamples>(graph, std::move(labelled), std::move(names));
}

}  // namespace graphfit
