#include "nn/whole_graph_attention.h"

#include "core/tensors.h"
#include "nn/parts.h"

namespace graphfit {

WholeGraphAttention::WholeGraphAttention(int64_t width, int64_t heads)
    : heads_(heads),
      channels_(head_width(width, heads)),
      input_(register_module("input", torch::nn::Linear(width, 3 * width))),
      output_(register_module("output", torch::nn::Linear(width, width))) {}

Tensor WholeGraphAttention::forward(const Graph& graph, const Tensor& x) {
  const Tensor order = graph.cached("graphfit.nodes_by_graph_size", [](const Graph& on_cpu) {
    return at::diff(on_cpu.graph_offsets()).index_select(0, on_cpu.node_graphs()).argsort(/*stable=*/true, 0);
  });
  std::map<int64_t, int64_t> nodes_by_size;
  for (const int64_t size : to_vector<int64_t>(at::diff(graph.to(at::kCPU).graph_offsets()))) {
    if (size > 0) nodes_by_size[size] += size;
  }
  if (nodes_by_size.empty()) return output_(x);

  std::vector<int64_t> counts;
  counts.reserve(nodes_by_size.size());
  for (const auto& [size, nodes] : nodes_by_size) counts.push_back(nodes);
  std::vector<Tensor> groups = input_(x.index_select(0, order)).split_with_sizes(counts);
  auto group = groups.begin();
  for (const auto& [size, nodes] : nodes_by_size) {
    // Queries, keys and values, each [graphs, heads, size, channels].
    const auto parts = group->view({-1, size, 3, heads_, channels_}).permute({2, 0, 3, 1, 4}).unbind();
    *group++ = at::scaled_dot_product_attention(parts[0], parts[1], parts[2]).transpose(1, 2).reshape({nodes, -1});
  }
  return output_(at::cat(groups).index_select(0, order.argsort()));
}

}  // namespace graphfit
