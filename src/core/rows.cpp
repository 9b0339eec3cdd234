// LibTorch's index_select and index_add_ wait for each row in turn. These ask for rows ahead of their use.

#include "core/rows.h"

#include <ATen/ATen.h>

#include <cstring>

#include "core/prefetch.h"
#include "core/tensors.h"
#include "core/threads.h"

namespace graphfit {
namespace {

/// Calls `visit(i, the row of table that indices[i] names)` on all threads.
template <class Visit>
void visit_rows(const Tensor& table, const Tensor& indices, const Visit& visit) {
  constexpr int64_t ahead = 8;
  const auto row_bytes = static_cast<int64_t>(table.nbytes()) / table.size(0);
  auto* first_row = static_cast<char*>(table.data_ptr());
  const auto rows = elements<const int64_t>(indices);
  share_range(std::ssize(rows), (1 << 16) / row_bytes + 1, [&](int64_t first, int64_t end) {
    for (int64_t i = first; i < end; ++i) {
      const char* later = first_row + rows[std::min(i + ahead, end - 1)] * row_bytes;
      for (int64_t line = 0; line < std::min<int64_t>(row_bytes, 1024); line += 64) prefetch_far(later + line);
      visit(i, first_row + rows[i] * row_bytes);
    }
  });
}

bool is_plain_table(const Tensor& table) { return table.is_cpu() && table.is_contiguous() && table.numel() > 0; }

}  // namespace

Tensor Rows::of(const Tensor& table) const {
  if (!indices.defined()) return table.narrow(0, first, count);
  if (!is_plain_table(table)) return table.index_select(0, listed(table.device()));
  at::DimVector shape(table.sizes());
  shape[0] = size();
  Tensor taken = at::empty(shape, table.options());
  copy_of(table, taken);
  return taken;
}

void Rows::copy_of(const Tensor& table, const Tensor& taken) const {
  if (!indices.defined() || !is_plain_table(table)) {
    taken.copy_(of(table));
    return;
  }
  const size_t row_bytes = table.nbytes() / table.size(0);
  auto* out = static_cast<char*>(taken.data_ptr());
  visit_rows(table, indices, [&](int64_t i, const char* row) { std::memcpy(out + i * row_bytes, row, row_bytes); });
}

void Rows::add_to(const Tensor& table, const Tensor& values) const {
  const Tensor near = values.to(table.device()).contiguous();
  if (!indices.defined()) {
    of(table).add_(near);
  } else if (!is_plain_table(table) || table.scalar_type() != at::kFloat) {
    table.index_add_(0, listed(table.device()), near);
  } else {
    const int64_t width = table.numel() / table.size(0);
    const float* added = near.const_data_ptr<float>();
    visit_rows(table, indices, [&](int64_t i, char* bytes) {
      auto* row = reinterpret_cast<float*>(bytes);
      std::transform(row, row + width, added + i * width, row, std::plus{});
    });
  }
}

Tensor Rows::listed(at::Device device) const {
  if (!indices.defined()) return at::arange(first, first + count, at::dtype(at::kLong).device(device));
  return on_gpu.defined() && !device.is_cpu() ? on_gpu : transfer(indices, device);
}

}  // namespace graphfit
