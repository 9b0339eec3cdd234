#include "ops/dense_product.h"

#include <ATen/ATen.h>
#include <ATen/autocast_mode.h>

#include "core/threads.h"
#include "kernels/cpu/product.h"
#include "ops/device_switch.h"
#include "ops/slabs.h"

namespace graphfit {
namespace {

using kernels::cpu::Product;

int64_t divided_up(int64_t count, int64_t divisor) { return (count + divisor - 1) / divisor; }

kernels::cpu::Strided strided(const Tensor& matrix) {
  return {matrix.const_data_ptr(), matrix.stride(0), matrix.stride(1), any_bfloat16(matrix)};
}

/// Each task copies its own panels of b, which takes a few hundred rows to pay back.
void share_rectangles(const Product& whole) {
  constexpr int64_t columns = 256;
  constexpr int64_t good_rows = 768;
  constexpr int64_t tasks_per_thread = 16;
  const int64_t across = divided_up(whole.columns, columns);
  const int64_t threads =
      std::clamp<int64_t>(whole.rows * whole.columns * whole.depth / least_task_multiplications, 1, op_threads());
  if (threads == 1) return kernels::cpu::run(whole);
  int64_t down = std::min(divided_up(whole.rows, good_rows), divided_up(tasks_per_thread * threads, across));
  while (down * across % threads != 0 && down * across < 8 * threads && down * 24 < whole.rows) ++down;
  const int64_t rows = divided_up(divided_up(whole.rows, down), 6) * 6;
  share_tasks(divided_up(whole.rows, rows) * across, [&](int64_t task) {
    const int64_t row = task / across * rows;
    const int64_t column = task % across * columns;
    kernels::cpu::run(
        whole.part(row, std::min(rows, whole.rows - row), column, std::min(columns, whole.columns - column)));
  });
}

/// More than one only for the gradient of a weight.
int64_t slabs_for(const Product& whole) {
  const bool is_plain = whole.bias == nullptr && !whole.relu && whole.gate == nullptr && !whole.gives_bfloat16;
  if (whole.a.column_stride == 1 || !is_plain || whole.c_stride != whole.columns) return 1;
  return count_slabs(whole.depth, whole.rows * whole.columns, whole.rows * whole.columns);
}

void share_slabs(const Product& whole, int64_t slabs) {
  const int64_t elements = whole.rows * whole.columns;
  const Tensor totals = sum_over_slabs(slabs, elements + whole.rows, [&](int64_t slab, float* sums) {
    const int64_t first = whole.depth * slab / slabs;
    Product own = whole;
    own.a = whole.a.from(0, first);
    own.b = whole.b.from(first, 0);
    own.c = sums;
    own.depth = whole.depth * (slab + 1) / slabs - first;
    if (own.row_sums != nullptr) own.row_sums = sums + elements;
    kernels::cpu::run(own);
  });
  const float* sums = totals.const_data_ptr<float>();
  auto* c = static_cast<float*>(whole.c);
  whole.adds ? std::transform(sums, sums + elements, c, c, std::plus{}) : std::copy_n(sums, elements, c);
  if (whole.row_sums != nullptr)
    std::transform(sums + elements, sums + elements + whole.rows, whole.row_sums, whole.row_sums, std::plus{});
}

/// Otherwise each block of rows would transpose it again.
bool is_worth_transposing(const Tensor& b, int64_t rows) {
  return b.stride(1) != 1 && rows >= 768 && b.numel() <= std::min<int64_t>(1 << 17, rows * b.size(1) / 4);
}

/// As a mixed product needs it. LibTorch may give a single row any stride, even in a contiguous copy.
Tensor with_consecutive_columns(const Tensor& matrix) {
  if (matrix.stride(1) == 1) return matrix;
  return any_bfloat16(matrix) ? matrix.clone(at::MemoryFormat::Contiguous) : transposed_copy(matrix.t());
}

bool suits_kernel(const Tensor& x) {
  return x.is_cpu() && real_type(x) == at::kFloat && x.layout() == at::kStrided &&
         !at::autocast::is_autocast_enabled(at::kCPU);
}

}  // namespace

bool has_own_product(const Tensor& x) { return suits_kernel(x) && !any_bfloat16(x); }

bool has_own_product_of_rows(const Tensor& x) {
  return RoundingScope::current() == Rounding::none ? has_own_product(x) : suits_kernel(x);
}

void product_into(const Tensor& c, const Tensor& a, const Tensor& b, const ProductOptions& options) {
  if (!suits_kernel(c) || a.numel() == 0 || b.numel() == 0) {
    const at::NoGradGuard no_gradients;
    Tensor out = c;
    const bool starts_as_bias = options.bias.defined() && !options.adds;
    at::addmm_out(out, starts_as_bias ? options.bias.to(c.scalar_type()) : c, a.to(c.scalar_type()),
                  b.to(c.scalar_type()),
                  /*beta=*/options.adds || starts_as_bias ? 1 : 0);
    if (options.bias.defined() && !starts_as_bias) c.add_(options.bias);
    if (options.relu) c.relu_();
    if (options.gate.defined()) c.masked_fill_(options.gate.le(0), 0);
    if (options.row_sums.defined()) options.adds ? options.row_sums.add_(a.sum(1)) : options.row_sums.copy_(a.sum(1));
    return;
  }
  const Tensor bias = options.bias.defined() ? options.bias.contiguous() : Tensor();
  Tensor near_a = a;
  Tensor near_b = b;
  if (options.rounds || any_bfloat16(a, b, c)) {
    if (options.row_sums.defined() || a.stride(1) != 1) near_a = with_consecutive_columns(a.t()).t();
    near_b = with_consecutive_columns(b);
  } else if (is_worth_transposing(b, a.size(0))) {
    near_b = transposed_copy(b.t());
  }
  const Product whole{strided(near_a),
                      strided(near_b),
                      bias.defined() ? bias.const_data_ptr<float>() : nullptr,
                      c.data_ptr(),
                      c.stride(0),
                      a.size(0),
                      b.size(1),
                      a.size(1),
                      options.adds,
                      options.relu,
                      options.gate.defined() ? options.gate.const_data_ptr() : nullptr,
                      options.row_sums.defined() ? options.row_sums.data_ptr<float>() : nullptr,
                      options.rounds,
                      any_bfloat16(c)};
  if (whole.row_sums != nullptr && !whole.adds) std::fill_n(whole.row_sums, whole.rows, 0.0F);
  const int64_t slabs = slabs_for(whole);
  slabs > 1 ? share_slabs(whole, slabs) : share_rectangles(whole);
}

Tensor product(const Tensor& a, const Tensor& b, at::ScalarType dtype, const ProductOptions& options) {
  Tensor c = at::empty({a.size(0), b.size(1)}, a.options().dtype(dtype));
  product_into(c, a, b, options);
  return c;
}

Tensor transposed_copy(const Tensor& matrix) {
  Tensor copy = at::empty({matrix.size(1), matrix.size(0)}, at::kFloat);
  const kernels::cpu::Strided from{matrix.const_data_ptr<float>(), matrix.stride(1), matrix.stride(0)};
  float* to = copy.data_ptr<float>();
  share_range(copy.size(0), (1 << 14) / (copy.size(1) + 1) + 1, [&, width = copy.size(1)](int64_t first, int64_t end) {
    kernels::cpu::copy_rows(from.from(first, 0), end - first, width, to + first * width);
  });
  return copy;
}

}  // namespace graphfit
