#include "graph/types.h"

#include "core/tensors.h"

namespace graphfit {

std::shared_ptr<const GraphTypes> GraphTypes::plain(int64_t relations) {
  return std::make_shared<GraphTypes>(GraphTypes{{{}}, std::vector<Relation>(std::max<int64_t>(relations, 1))});
}

std::shared_ptr<const GraphTypes> GraphTypes::before_hops(int64_t hops) const {
  auto own = std::make_shared<GraphTypes>(*this);
  for (NodeType& type : own->nodes) type.is_wanted = &type == &own->nodes[asked];
  for (int64_t hop = 0; hop < std::min(hops, std::ssize(nodes)); ++hop) {
    for (const int32_t relation : own->wanted_relations()) own->nodes[relations[relation].source].is_wanted = true;
  }
  return own;
}

std::vector<int32_t> GraphTypes::wanted_types() const {
  std::vector<int32_t> wanted;
  for (int32_t type = 0; type < std::ssize(nodes); ++type) {
    if (nodes[type].is_wanted) wanted.push_back(type);
  }
  return wanted;
}

std::vector<int32_t> GraphTypes::wanted_relations() const {
  std::vector<int32_t> wanted;
  for (int32_t relation = 0; relation < std::ssize(relations); ++relation) {
    if (nodes[relations[relation].target].is_wanted) wanted.push_back(relation);
  }
  return wanted;
}

RowRuns type_runs(const Graph& graph) {
  const Tensor listed = graph.to(at::kCPU).cached("graphfit.type_runs", [](const Graph& on_cpu) {
    const Tensor given = on_cpu.attribute(Level::node, attribute::node_type);
    if (!given.defined()) return to_tensor<int64_t>({0, 0, on_cpu.num_nodes()});
    const auto types = elements<const int32_t>(given);
    std::vector<int64_t> runs;
    for (int64_t first = 0, end = 0; first < std::ssize(types); first = end) {
      while (end < std::ssize(types) && types[end] == types[first]) ++end;
      runs.insert(runs.end(), {types[first], first, end - first});
    }
    return to_tensor(runs);
  });
  const auto numbers = elements<const int64_t>(listed);
  RowRuns runs;
  for (size_t i = 0; i < numbers.size(); i += 3) runs.push_back({numbers[i], numbers[i + 1], numbers[i + 2]});
  return runs;
}

RowRuns wanted_target_runs(const Graph& graph, const GraphTypes& types) {
  const std::vector<int32_t> wanted = types.wanted_types();
  RowRuns runs;
  for (const auto& [type, first, count] : types.nodes.size() > 1 ? type_runs(graph) : RowRuns{{0, 0, INT64_MAX}}) {
    if (first >= graph.num_targets() || !types.nodes.at(type).is_wanted) continue;
    runs.push_back(
        {std::ranges::find(wanted, type) - wanted.begin(), first, std::min(count, graph.num_targets() - first)});
  }
  return runs;
}

}  // namespace graphfit
