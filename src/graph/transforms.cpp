#include "graphfit/graph/transforms.h"

#include "core/fail.h"
#include "core/statistics.h"
#include "core/tensors.h"
#include "graph/sparse_rows.h"

namespace graphfit {
namespace {

Graph with_normalized_rows(const Graph& graph, SparseRows x) {
  const Tensor rows = x.entry_rows();
  Tensor sums = at::zeros({x.rows()}, at::kFloat).index_add_(0, rows, x.values.abs());
  x.values = x.values / sums.masked_fill_(sums == 0, 1).take(rows);
  Attributes attributes = graph.attributes();
  x.store(attributes, attribute::numeric);
  return graph.with_attributes(std::move(attributes));
}

}  // namespace

Graph normalize_rows(const Graph& graph) {
  if (const auto sparse = SparseRows::of(graph, attribute::numeric))
    return with_normalized_rows(graph, sparse->compact());
  const Tensor x = graph.attribute(Level::node, attribute::numeric);
  if (!x.defined()) fail("normalize_rows needs numeric node features, and this data has none. Remove the transform.");
  Tensor sums = at::norm(x, 1, {1}, /*keepdim=*/true);
  Attributes attributes = graph.attributes();
  attributes.node[attribute::numeric] = x / sums.masked_fill_(sums == 0, 1);
  return graph.with_attributes(std::move(attributes));
}

Graph without_edges(const Graph& graph) { return select_edges(graph, at::empty({0}, at::kLong)); }

Graph with_loops(const Graph& graph) {
  const Tensor targets = graph.with_attributes({}).edge_targets();
  const Tensor looped = targets.masked_select(targets.eq(graph.incoming().indices)).to(at::kLong);
  const Tensor lacking = at::ones({graph.num_nodes()}, at::kBool).index_fill_(0, looped, false).nonzero().flatten();
  return add_edges(graph, lacking, lacking);
}

// The result is a shift and a scale for each feature, level by level.
std::vector<double> ScaleFeatures::fit(const Graph& graph) const {
  std::vector<double> fitted;
  for (const Level level : {Level::node, Level::edge, Level::graph}) {
    const Tensor x = graph.attribute(level, attribute::numeric);
    if (!x.defined()) continue;
    for (const ColumnStatistics& column : column_statistics(x, graph.attribute(level, attribute::training))) {
      const auto [shift, scale] = column.shift_and_scale(method_ == Scaling::min_max);
      fitted.insert(fitted.end(), {shift, scale});
    }
  }
  if (fitted.empty())
    fail("scale needs numeric features, and this data has none. Remove the transform; data.scaling is for series.");
  return fitted;
}

Graph ScaleFeatures::apply(const Graph& graph, Fitted fitted) const {
  Attributes attributes = graph.attributes();
  for (const Level level : {Level::node, Level::edge, Level::graph}) {
    const Tensor x = graph.attribute(level, attribute::numeric);
    if (!x.defined()) continue;
    if (std::ssize(fitted) < 2 * x.size(1)) fail("scale was fitted to fewer features than this data has.");
    const Fitted own = fitted.first(2 * x.size(1));
    const Tensor pairs = to_tensor(std::vector(own.begin(), own.end())).view({-1, 2}).to(x.scalar_type());
    attributes.at(level)[attribute::numeric] = (x - pairs.select(1, 0)).div_(pairs.select(1, 1));
    fitted = fitted.subspan(own.size());
  }
  return graph.with_attributes(std::move(attributes));
}

Graph DegreeFeatures::apply(const Graph& graph, Fitted /*fitted*/) const {
  const Tensor degrees = at::diff(graph.incoming().offsets).to(at::kLong).unsqueeze(1);
  return append_features(graph, Level::node,
                         one_hot_ ? degrees.clamp_max(*one_hot_).eq(at::arange(*one_hot_ + 1)) : degrees.log1p());
}

}  // namespace graphfit
