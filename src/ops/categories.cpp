#include "ops/categories.h"

#include <ATen/ATen.h>

#include <numeric>

#include "core/fail.h"
#include "core/threads.h"
#include "kernels/categories.h"
#include "ops/device_switch.h"

namespace graphfit {
namespace {

int64_t total_of(const std::vector<int64_t>& counts) { return std::reduce(counts.begin(), counts.end()); }

void expand_categories(kernels::Categories args, const Tensor& codes, const std::vector<int64_t>& counts) {
  const Tensor dense = codes.to(at::kInt).contiguous();
  args.codes = dense.const_data_ptr<int32_t>();
  args.rows = codes.size(0);
  args.all_columns = std::ssize(counts);
  args.all_categories = total_of(counts);
  for (; args.first_column < args.all_columns; args.first_column += args.columns) {
    args.starts[0] = args.starts.at(args.columns);
    args.columns = std::min(kernels::Categories::most_columns, args.all_columns - args.first_column);
    for (int64_t i = 0; i < args.columns; ++i)
      args.starts.at(i + 1) = args.starts.at(i) + counts[args.first_column + i];
    run_item_kernel(args, codes.device());
  }
}

}  // namespace

Tensor one_hot_categories(const Tensor& codes, const std::vector<int64_t>& counts, at::ScalarType dtype) {
  if (dtype != at::kFloat && dtype != at::kDouble) return one_hot_categories(codes, counts, at::kFloat).to(dtype);
  Tensor one_hot = at::empty({codes.size(0), total_of(counts)}, codes.options().dtype(dtype));
  if (one_hot.numel() > 0)
    expand_categories({.types = {.float64 = dtype == at::kDouble}, .one_hot = one_hot.data_ptr()}, codes, counts);
  return one_hot;
}

Tensor number_categories(const Tensor& codes, const std::vector<int64_t>& counts) {
  Tensor numbers = at::empty(codes.sizes(), codes.options().dtype(at::kLong));
  expand_categories({.types = {}, .numbers = numbers.data_ptr<int64_t>()}, codes, counts);
  return numbers;
}

void write_one_hot(const Tensor& codes, const std::vector<int64_t>& counts, const Tensor& rows) {
  const Tensor dense = codes.to(at::kInt).contiguous();
  const int64_t width = rows.size(1);
  const int64_t others = width - total_of(counts);
  const auto write = [&]<class Real>(Real* out) {
    share_range(rows.size(0), (1 << 14) / width + 1, [&](int64_t first, int64_t end) {
      const int32_t* code = dense.const_data_ptr<int32_t>() + first * std::ssize(counts);
      std::fill(out + first * width, out + end * width, Real{0});
      for (int64_t row = first; row < end; ++row) {
        Real* column = out + row * width + others;
        for (const int64_t count : counts) {
          if (*code >= count && count > 0) fail("a column has {} categories, but a row has the code {}.", count, *code);
          if (*code >= 0 && count > 0) column[*code] = 1;
          ++code;
          column += count;
        }
      }
    });
  };
  rows.scalar_type() == at::kDouble ? write(rows.data_ptr<double>()) : write(rows.data_ptr<float>());
}

}  // namespace graphfit
