#include "nn/input.h"

#include "core/fail.h"
#include "graph/sparse_rows.h"
#include "graph/storage.h"
#include "nn/parts.h"
#include "ops/categories.h"
#include "ops/shortcuts.h"

namespace graphfit {
namespace {

Tensor checked_attribute(const Graph& graph, Level level, const char* name, int64_t width) {
  Tensor values = graph.attribute(level, name);
  if (!values.defined() || values.dim() != 2 || values.size(1) != width) {
    fail("the model needs the {} attribute \"{}\" with {} columns, but the graph has {}.", name_of(level), name, width,
         values.defined() ? fmt::format("the shape [{}]", fmt::join(values.sizes(), ", ")) : "none");
  }
  return values;
}

/// The numeric features; for nodes that have no features at all, a constant 1.
Tensor numeric_features(const Graph& graph, Level level, const FeatureLayout& layout, at::ScalarType dtype) {
  if (layout.numeric > 0) return checked_attribute(graph, level, attribute::numeric, layout.numeric).to(dtype);
  return at::ones({graph.count(level), 1}, at::dtype(dtype).device(graph.device()));
}

}  // namespace

Tensor expand_features(const Graph& graph, Level level, const FeatureLayout& layout, at::ScalarType dtype) {
  if (layout.width() == layout.numeric) return numeric_features(graph, level, layout, dtype);

  const Tensor codes = checked_attribute(graph, level, attribute::categorical, std::ssize(layout.categories));
  if (!codes.is_cpu() || (dtype != at::kFloat && dtype != at::kDouble)) {
    const Tensor one_hot = one_hot_categories(codes, layout.categories, dtype);
    return layout.numeric == 0 ? one_hot : at::cat({numeric_features(graph, level, layout, dtype), one_hot}, 1);
  }
  Tensor features = at::empty({graph.count(level), layout.width()}, codes.options().dtype(dtype));
  write_one_hot(codes, layout.categories, features);
  if (layout.numeric > 0) features.narrow(1, 0, layout.numeric).copy_(numeric_features(graph, level, layout, dtype));
  return features;
}

FeatureEmbedding::FeatureEmbedding(Level level, FeatureLayout layout, int64_t width)
    : level_(level), layout_(std::move(layout)) {
  if (layout_.numeric > 0 || layout_.width() == 0)
    numeric_ = register_module("numeric", Linear(std::max<int64_t>(layout_.numeric, 1), width));
  if (layout_.width() == layout_.numeric) return;
  std::vector<Tensor> pieces;
  pieces.reserve(layout_.categories.size() + 1);
  for (const int64_t count : layout_.categories) pieces.push_back(glorot({count, width}));
  pieces.push_back(at::zeros({1, width}));
  table_ = register_parameter("table", at::cat(pieces));
}

Tensor FeatureEmbedding::map_numbers(const Graph& graph) {
  if (level_ == Level::node && is_sparse(graph, attribute::numeric) &&
      feature_width(graph, attribute::numeric) == layout_.numeric)
    return map_sparse_features(graph, numeric_->weight) + numeric_->bias;
  return numeric_(numeric_features(graph, level_, layout_, numeric_->weight.scalar_type()));
}

Tensor FeatureEmbedding::forward(const Graph& graph) {
  Tensor mapped = numeric_ ? map_numbers(graph) : Tensor();
  if (!table_.defined()) return mapped;

  const int64_t columns = std::ssize(layout_.categories);
  const int64_t blank = table_.size(0) - 1;
  const Tensor rows = cached_on(
      graph, fmt::format("graphfit.embedding_rows.{}.{}", name_of(level_), fmt::join(layout_.categories, ",")), [&] {
        return number_categories(checked_attribute(graph, level_, attribute::categorical, columns), layout_.categories)
            .flatten();
      });
  const Tensor starts = at::arange(0, rows.numel(), columns, rows.options());
  const Tensor summed = std::get<0>(at::embedding_bag(table_, rows, starts, /*scale_grad_by_freq=*/false, /*mode=*/0,
                                                      /*sparse=*/false, {}, /*include_last_offset=*/false, blank));
  return mapped.defined() ? summed + mapped : summed;
}

InputStage::InputStage(DataShape shape, const ModelOptions& options, bool with_edges)
    : shape_(std::move(shape)), with_edges_(with_edges && shape_.edge.width() > 0) {
  if (options.embedding) {
    node_embedding_ =
        register_module("node", std::make_shared<FeatureEmbedding>(Level::node, shape_.node, *options.embedding));
  }
  if (options.edge_embedding && with_edges_) {
    edge_embedding_ =
        register_module("edge", std::make_shared<FeatureEmbedding>(Level::edge, shape_.edge, *options.edge_embedding));
  }
}

std::shared_ptr<Stage> make_input(const DataShape& shape, bool with_edges) {
  if (shape.types)
    fail("make_input: related tables have features of several widths. Describe the model with model.layers.");
  return std::make_shared<InputStage>(shape, ModelOptions(), with_edges);
}

State InputStage::forward(const Graph& graph, const State& /*state*/, Context& /*context*/) {
  if (skips_nodes_)
    return {at::empty({graph.num_nodes(), 0}, at::dtype(dtype()).device(graph.device())), edge_features(graph)};
  State state;
  state.node =
      node_embedding_ ? node_embedding_->forward(graph) : expand_features(graph, Level::node, shape_.node, dtype());
  if (!node_embedding_ && shape_.node.width() == 0 && !shape_.sequences.empty())
    state.node = state.node.narrow(1, 0, 0);
  state.edge = edge_features(graph);
  return state;
}

Tensor InputStage::edge_features(const Graph& graph) const {
  if (!with_edges_) return {};
  return edge_embedding_ ? edge_embedding_->forward(graph) : expand_features(graph, Level::edge, shape_.edge, dtype());
}

}  // namespace graphfit
