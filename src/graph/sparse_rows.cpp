#include "graph/sparse_rows.h"

#include "core/tensors.h"
#include "graph/storage.h"

namespace graphfit {
namespace {

std::string part_of(std::string_view name, const char* part) { return std::string(name) + "." + part; }

const Tensor& pool_of(const Graph& graph, std::string_view name, const char* part) {
  return graph.attributes().pools.at(part_of(name, part));
}

}  // namespace

Tensor SparseRows::dense() const {
  Tensor matrix = at::zeros({rows(), width}, at::kFloat);
  const auto own = elements<const int64_t>(spans);
  const auto places = elements<const int32_t>(columns);
  const auto numbers = elements<const float>(values);
  const auto out = elements<float>(matrix);
  for (int64_t row = 0; row < rows(); ++row) {
    for (int64_t i = own[2 * row]; i < own[2 * row] + own[2 * row + 1]; ++i) out[row * width + places[i]] += numbers[i];
  }
  return matrix;
}

SparseRows SparseRows::compact() const {
  const Tensor counts = spans.select(1, 1);
  const Tensor starts = counts.cumsum(0) - counts;
  const auto entries = counts.sum().item<int64_t>();
  if (entries == values.numel() && starts.equal(spans.select(1, 0))) return *this;
  const Tensor places = (spans.select(1, 0) - starts).repeat_interleave(counts).add_(at::arange(entries));
  return {at::stack({starts, counts}, 1), columns.take(places), values.take(places), width};
}

Tensor SparseRows::entry_rows() const { return at::repeat_interleave(spans.select(1, 1)); }

SparseRows SparseRows::of_dense(const Tensor& matrix) {
  const Tensor places = matrix.nonzero();
  const Tensor counts = matrix.ne(0).sum(1);
  return {at::stack({counts.cumsum(0) - counts, counts}, 1), places.select(1, 1).to(at::kInt).contiguous(),
          matrix.index({places.select(1, 0), places.select(1, 1)}).to(at::kFloat), matrix.size(1)};
}

std::optional<SparseRows> SparseRows::of(const Graph& graph, std::string_view name) {
  if (!is_sparse(graph, name)) return std::nullopt;
  return SparseRows{graph.to(at::kCPU).attribute(Level::node, part_of(name, "spans")).contiguous(),
                    pool_of(graph, name, "columns"), pool_of(graph, name, "values"), feature_width(graph, name)};
}

void SparseRows::store(Attributes& attributes, const std::string& name) const {
  attributes.node.erase(name);
  attributes.node[part_of(name, "spans")] = spans;
  attributes.pools[part_of(name, "columns")] = columns;
  attributes.pools[part_of(name, "values")] = values;
  attributes.pools[part_of(name, "width")] = at::empty({width, 0});
}

bool is_sparse(const Graph& graph, std::string_view name) {
  if (graph.attributes().pools.empty() || !graph.attributes().pools.contains(part_of(name, "width"))) return false;
  // A dense one that was set later counts instead.
  const auto& origin = graph.storage().origin;
  return !graph.attributes().node.contains(name) && (!origin || is_sparse(origin->whole, name));
}

int64_t feature_width(const Graph& graph, std::string_view name) {
  if (is_sparse(graph, name)) return pool_of(graph, name, "width").size(0);
  const Tensor dense = graph.attribute(Level::node, name);
  return dense.defined() && dense.dim() == 2 ? dense.size(1) : 0;
}

Graph with_dense(const Graph& graph, const std::string& name) {
  const std::optional<SparseRows> sparse = SparseRows::of(graph, name);
  if (!sparse) return graph;
  Attributes attributes = graph.attributes();
  attributes.node.erase(part_of(name, "spans"));
  for (const char* part : {"columns", "values", "width"}) attributes.pools.erase(part_of(name, part));
  attributes.node[name] = transfer(sparse->dense(), graph.device());
  return graph.with_attributes(std::move(attributes));
}

}  // namespace graphfit
