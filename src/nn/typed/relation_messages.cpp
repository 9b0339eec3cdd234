#include "nn/typed/relation_messages.h"

#include <numeric>
#include <ranges>

#include "core/fail.h"
#include "core/tensors.h"
#include "graph/on_gpu.h"
#include "graph/storage.h"
#include "ops/sparse_matrix.h"

namespace graphfit {
namespace {

class MessageBuilder {
 public:
  MessageBuilder(const Graph& graph, bool may_sum)
      : graph_(graph), may_sum_(may_sum), message_of_(graph.num_sources(), -1) {
    entries_.reserve(graph.num_edges());
  }

  void add_relation(std::span<const TypedEdge> edges) {
    const int32_t first = messages();
    std::vector<int32_t> sources;
    int64_t targets = 0;
    for (size_t i = 0; i < edges.size(); ++i) {
      targets += i == 0 || edges[i].target != edges[i - 1].target ? 1 : 0;
      if (message_of_[edges[i].source] >= 0) continue;
      message_of_[edges[i].source] = first + static_cast<int32_t>(sources.size());
      sources.push_back(edges[i].source);
    }
    const bool sums_first = may_sum_ && targets <= std::ssize(sources);
    for (size_t start = 0, end = 0; start < edges.size(); start = end) {
      while (end < edges.size() && edges[end].target == edges[start].target) ++end;
      add_target(edges.subspan(start, end - start), sums_first);
    }
    for (const int32_t source : sources) {
      message_of_[source] = -1;
      if (sums_first) continue;
      gathered_.push_back(source);
      end_message();
    }
    run_ends_.push_back(messages());
  }

  std::vector<Graph> finish() {
    // A block has at least as many sources as targets.
    while (!may_sum_ && messages() < graph_.num_targets()) end_message();

    std::vector<int32_t> offsets(graph_.num_targets() + 1);
    for (const Entry& entry : entries_) ++offsets[entry.target];
    std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
    const Tensor columns = at::empty({std::ssize(entries_)}, at::kInt);
    const Tensor degrees = at::empty_like(columns);
    auto* column = columns.data_ptr<int32_t>();
    auto* degree = degrees.data_ptr<int32_t>();
    for (const Entry& entry : std::views::reverse(entries_)) {
      const int32_t place = --offsets[entry.target];
      column[place] = entry.message;
      degree[place] = entry.degree;
    }
    const Graph gather = matrix_graph({to_tensor(gather_offsets_), to_tensor(gathered_)}, graph_.num_sources());
    return {gather.with_attributes({.pools = {{"run_ends", to_tensor(run_ends_)}}}),
            matrix_graph({to_tensor(offsets), columns}, messages(), {{"degree", degrees}})};
  }

 private:
  struct Entry {
    int32_t target;
    int32_t message;
    int32_t degree;
  };

  int32_t messages() const { return static_cast<int32_t>(gather_offsets_.size()) - 1; }
  void end_message() { gather_offsets_.push_back(static_cast<int32_t>(gathered_.size())); }

  void add_target(std::span<const TypedEdge> edges, bool sums_first) {
    const auto degree = static_cast<int32_t>(edges.size());
    if (!sums_first) {
      for (const TypedEdge& edge : edges) entries_.push_back({edge.target, message_of_[edge.source], degree});
      return;
    }
    entries_.push_back({edges[0].target, messages(), degree});
    for (const TypedEdge& edge : edges) gathered_.push_back(edge.source);
    end_message();
  }

  const Graph& graph_;
  bool may_sum_;
  std::vector<int32_t> message_of_;  // of each source in the relation at hand, or -1
  std::vector<int32_t> gather_offsets_{0};
  std::vector<int32_t> gathered_;
  std::vector<int64_t> run_ends_;
  std::vector<Entry> entries_;
};

RelationMessages cached_messages(const Graph& graph, const GraphTypes& types, bool may_sum) {
  const std::vector<Graph> both =
      cached_graphs(graph, name_with_types(may_sum ? "sums" : "sources", types), [&](const Graph& on_cpu) {
        MessageBuilder builder(on_cpu, may_sum);
        for (const std::vector<TypedEdge>& edges : edges_by_relation(on_cpu, types)) builder.add_relation(edges);
        return builder.finish();
      });
  RelationMessages messages{both[0], {}, both[1]};
  for (int64_t group = 0, first = 0;
       const int64_t end : elements<const int64_t>(both[0].attributes().pools.at("run_ends"))) {
    if (end > first) messages.runs.push_back({group, first, end - first});
    first = end;
    ++group;
  }
  return messages;
}

}  // namespace

RelationMessages RelationMessages::of_sources(const Graph& graph, const GraphTypes& types) {
  return cached_messages(graph, types, /*may_sum=*/false);
}

RelationMessages RelationMessages::for_sums(const Graph& graph, const GraphTypes& types) {
  return cached_messages(graph, types, /*may_sum=*/true);
}

std::vector<std::vector<TypedEdge>> edges_by_relation(const Graph& graph, const GraphTypes& types) {
  if (graph.num_nodes() + graph.num_edges() > INT32_MAX)
    fail<DoesNotFit>("a layer over relations takes 2^31 nodes and edges at once. Set batch.max_edges, or sample.");
  const std::vector<int32_t> wanted = types.wanted_relations();
  std::vector<std::vector<TypedEdge>> edges(wanted.size());
  std::vector<std::vector<TypedEdge>*> list_of(types.relations.size());
  for (size_t i = 0; i < wanted.size(); ++i) list_of[wanted[i]] = &edges[i];

  Tensor given = types.relations.size() > 1 ? graph.attribute(Level::edge, attribute::type)
                                            : at::zeros({graph.num_edges()}, at::kInt);
  if (!given.defined() || given.dim() != 1 || given.is_floating_point())
    fail("this layer needs the edge attribute \"type\", with an integer for each edge.");
  given = given.to(at::kInt).contiguous();
  const auto relations = elements<const int32_t>(given);
  visit_index(graph.incoming().offsets, [&]<class Index>(Index) {
    const auto offsets = elements<const Index>(graph.incoming().offsets);
    const auto sources = elements<const Index>(graph.incoming().indices);
    for (int32_t target = 0; target < graph.num_targets(); ++target) {
      for (auto edge = static_cast<int32_t>(offsets[target]); edge < offsets[target + 1]; ++edge) {
        if (relations[edge] >= std::ssize(list_of))
          fail("an edge has the type {}, but the model knows {}.", relations[edge], list_of.size());
        if (auto* list = relations[edge] < 0 ? nullptr : list_of[relations[edge]])
          list->push_back({target, static_cast<int32_t>(sources[edge]), edge});
      }
    }
  });
  return edges;
}

std::string name_with_types(std::string_view name, const GraphTypes& types) {
  return fmt::format("graphfit.{}.{}.{}", name, types.relations.size(), fmt::join(types.wanted_types(), ","));
}

}  // namespace graphfit
