#include "graphfit/nn/layers/gps.h"

#include "core/tensors.h"
#include "graphfit/nn/dropout.h"
#include "graphfit/nn/layers/gin.h"
#include "graphfit/nn/layers/linear.h"
#include "graphfit/nn/norms.h"
#include "nn/parts.h"

namespace graphfit {
namespace {

/// Multi-head attention within each graph. Graphs of one size go through LibTorch's fused attention together, so
/// nothing is padded, and no tensor of nodes x nodes is kept.
class WholeGraphAttention final : public NodeLayer {
 public:
  WholeGraphAttention(int64_t width, int64_t heads)
      : heads_(heads),
        channels_(head_width(width, heads)),
        input_(register_module("input", torch::nn::Linear(width, 3 * width))),
        output_(register_module("output", torch::nn::Linear(width, width))) {}

  using NodeLayer::forward;
  Tensor forward(const Graph& graph, const Tensor& x) override {
    const Tensor order = graph.cached("graphfit.nodes_by_graph_size", [](const Graph& on_cpu) {
      return at::diff(on_cpu.graph_offsets()).index_select(0, on_cpu.node_graphs()).argsort(/*stable=*/true);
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
  Reach reach() const override { return Reach::whole_graph; }

 private:
  int64_t heads_;
  int64_t channels_;
  torch::nn::Linear input_;
  torch::nn::Linear output_;
};

}  // namespace

Gps::Gps(const Dims& dims, const Options& options) {
  const int64_t width = dims.out;
  Dims inner = dims;
  inner.in = width;
  local_ = options.local.value_or(dims.edge > 0 ? recipe<Gine>("gine") : recipe<Gin>("gin")).make(inner);

  const auto add_dropout = [&](const std::string& name) {
    if (options.dropout > 0) add_link(name + "_dropout", std::make_shared<Dropout>(options.dropout));
  };
  const auto keep = [](const Graph& /*graph*/, State& state) { state.kept.push_back(state.node); };
  const auto add_kept = [](const Graph& graph, State& state) {
    state.node = state.node + target_rows(graph, state.pop());
  };
  const auto end_branch = [&](const std::string& name) {
    add_dropout(name);
    add_link(Reach::row, add_kept);
    if (options.norm != Norm::none) add_link(name + "_norm", make_norm(options.norm, width));
  };

  if (dims.in != width) add_link("input", std::make_shared<LinearLayer>(dims));
  add_link(Reach::row, keep);  // for the attention
  add_link(Reach::row, keep);
  add_link("local", local_);
  end_branch("local");

  add_link(Reach::row, [](const Graph& /*graph*/, State& state) { std::swap(state.node, state.kept.back()); });
  add_link(Reach::row, keep);
  add_link("attention", std::make_shared<WholeGraphAttention>(width, options.heads));
  end_branch("attention");
  add_link(Reach::row, add_kept);

  add_link(Reach::row, keep);
  add_link("widen", std::make_shared<LinearLayer>(Dims{.in = width, .out = 2 * width}));
  add_link(Reach::row, [](const Graph& /*graph*/, State& state) { state.node = state.node.relu(); });
  add_dropout("hidden");
  add_link("narrow", std::make_shared<LinearLayer>(Dims{.in = 2 * width, .out = width}));
  end_branch("mlp");
}

}  // namespace graphfit
