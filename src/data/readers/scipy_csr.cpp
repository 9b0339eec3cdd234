#include "data/readers/scipy_csr.h"

#include "core/fail.h"
#include "core/tensors.h"
#include "data/columns/sparse_columns.h"
#include "io/limits.h"

namespace graphfit {

Tensor entry_rows(const std::string& name, int64_t rows, int64_t columns, const Tensor& offsets,
                  const Tensor& indices) {
  const auto is_index_vector = [](const Tensor& tensor) { return tensor.dim() == 1 && !tensor.is_floating_point(); };
  const bool valid =
      rows >= 0 && columns >= 0 && is_index_vector(offsets) && is_index_vector(indices) &&
      offsets.numel() - 1 == rows && offsets[0].item<int64_t>() == 0 &&
      offsets[rows].item<int64_t>() == indices.numel() && at::diff(offsets.to(at::kLong)).ge(0).all().item<bool>() &&
      (indices.numel() == 0 || (indices.min().item<int64_t>() >= 0 && indices.max().item<int64_t>() < columns));
  if (!valid) fail("{}: its indptr and indices do not describe a CSR matrix of {} x {}.", name, rows, columns);
  return at::repeat_interleave(at::diff(offsets.to(at::kLong)));
}

SparseRows checked_csr(const std::string& name, int64_t rows, int64_t columns, const Tensor& offsets,
                       const Tensor& indices, const Tensor& values) {
  entry_rows(name, rows, columns, offsets, indices);
  if (values.sizes() != indices.sizes())
    fail("{}: has {} values for {} indices.", name, values.numel(), indices.numel());
  if (columns > std::min<int64_t>(limit::implied_by(values.numel()), INT32_MAX))
    fail("{}: has {} columns for only {} values. Leave out the columns that are empty.", name, columns, values.numel());
  const Tensor starts = offsets.to(at::kLong);
  return {at::stack({starts.slice(0, 0, -1), at::diff(starts)}, 1), indices.to(at::kInt), values.to(at::kFloat),
          columns};
}

void add_features(Dataset& dataset, const std::string& name, const SparseRows& features, const ReadOptions& options) {
  constexpr double least_dense_bytes = 16 << 20;
  constexpr double least_cells_for_an_entry = 8;
  if (features.rows() != dataset.graph.num_nodes())
    fail("{}: has features for {} nodes, but there are {}.", name, features.rows(), dataset.graph.num_nodes());
  Column& column = *dataset.columns.insert(dataset.columns.begin(), {"features", Level::node, ColumnType::numeric});
  Attributes attributes = dataset.graph.attributes();
  features.store(attributes, column.name);
  dataset.graph = dataset.graph.with_attributes(std::move(attributes));
  const bool is_worth_it =
      features.dense_bytes() >
      std::max(least_dense_bytes, least_cells_for_an_entry * static_cast<double>(features.values.nbytes()));
  if (!options.keeps_sparse || !is_worth_it || !features.values.isfinite().all().item<bool>()) {
    dataset.graph = made_dense(dataset.graph, column.name, name, "Use fewer features");
    return;
  }
  const Tensor sums =
      at::zeros({features.width}, at::kDouble).index_add_(0, features.columns, features.values.to(at::kDouble));
  column.means = to_vector<double>(sums / features.rows());
}

}  // namespace graphfit
