#include "graphfit/data/examples.h"

#include "core/tensors.h"
#include "data/examples/target_counts.h"

namespace graphfit {

PackSize size_of(const Graph& graph) {
  return size_of(graph, 0, graph.num_nodes()) + PackSize{.edges = graph.num_edges()};
}

PackSize size_of(const Graph& graph, int64_t first_node, int64_t end_node) {
  const int64_t nodes = end_node - first_node;
  PackSize size{.nodes = nodes, .graphs = 1, .node_pairs = nodes * nodes};
  for (const auto& [name, pool] : graph.attributes().pools) {
    const Tensor spans = graph.attribute(Level::node, name);
    for (int64_t node = first_node; spans.defined() && node < end_node; ++node) {
      const int64_t length = spans.const_data_ptr<int64_t>()[2 * node + 1];
      size = size + PackSize{.tokens = length, .longest = length};
    }
  }
  return size;
}

std::vector<int64_t> Examples::target_numbers(std::span<const Draw> draws) const {
  std::vector<int64_t> numbers(draws.size());
  std::ranges::transform(draws, numbers.begin(), &Draw::example);
  return numbers;
}

int64_t count_targets(const Tensor& targets, int64_t first, int64_t end) {
  int64_t count = end - first;
  for (int64_t i = first; are_sequences(targets) && i < end; ++i) count += targets.const_data_ptr<int64_t>()[2 * i + 1];
  return count;
}

}  // namespace graphfit
