#include "ops/slabs.h"

#include <ATen/ATen.h>

#include <bit>

#include "core/threads.h"
#include "kernels/cpu/product.h"
#include "ops/dense_product.h"

namespace graphfit {

int64_t Slabs::count_for(int64_t rows, int64_t multiplications, int64_t elements) {
  constexpr int64_t most_slabs = 64;
  const int64_t room = std::max<int64_t>(1 << 19, 64 * rows);
  const int64_t most = std::min({rows / 128, std::max<int64_t>(rows / 512, 2),
                                 rows * multiplications / least_task_multiplications, room / elements, most_slabs});
  return static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(std::max<int64_t>(most, 1))));
}

// No two slabs share a cache line.
Slabs::Slabs(int64_t count, int64_t elements)
    : count_(count), stride_((elements + 15) / 16 * 16), sums_(at::empty({count * stride_}, at::kFloat)) {}

void Slabs::share(c10::function_ref<void(int64_t, float*)> work) const {
  float* all = sums_.data_ptr<float>();
  share_tasks(count_, [&](int64_t slab) {
    std::fill_n(all + slab * stride_, stride_, 0.0F);
    work(slab, all + slab * stride_);
  });
}

void Slabs::share(int64_t rows, c10::function_ref<void(int64_t, int64_t, float*)> work) const {
  share([&](int64_t slab, float* sums) { work(rows * slab / count_, rows * (slab + 1) / count_, sums); });
}

void Slabs::add_totals(int64_t first, int64_t count, float* to) const {
  const float* sums = sums_.const_data_ptr<float>() + first;
  share_range(count, (1 << 15) / count_, [&](int64_t begin, int64_t end) {
    kernels::cpu::add_row_sums({sums + begin, 1, stride_}, end - begin, count_, to + begin);
  });
}

Tensor Slabs::totals(int64_t first, at::IntArrayRef shape) const {
  Tensor totals = at::empty(shape, at::kFloat);
  std::fill_n(totals.data_ptr<float>(), totals.numel(), 0.0F);
  add_totals(first, totals.numel(), totals.data_ptr<float>());
  return totals;
}

}  // namespace graphfit
