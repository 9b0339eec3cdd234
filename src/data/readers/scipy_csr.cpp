#include <ATen/ATen.h>

#include "core/fail.h"
#include "data/readers/readers.h"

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

Tensor densify(const std::string& name, int64_t rows, int64_t columns, const Tensor& offsets, const Tensor& indices,
               const Tensor& values) {
  const Tensor row = entry_rows(name, rows, columns, offsets, indices);
  if (values.sizes() != indices.sizes())
    fail("{}: has {} values for {} indices.", name, values.numel(), indices.numel());
  constexpr double most_elements = 0x1p34;
  if (static_cast<double>(rows) * static_cast<double>(columns) > most_elements) {
    fail("{}: a matrix of {} x {} would take over 64 GiB as dense features.", name, rows, columns);
  }
  Tensor dense = at::zeros({rows, columns}, at::kFloat);
  dense.view(-1).index_add_(0, row * columns + indices, values.to(at::kFloat));
  return dense;
}

}  // namespace graphfit
