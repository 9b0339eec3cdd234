#include "ops/slabs.h"

#include <ATen/ATen.h>

#include <bit>

#include "core/threads.h"
#include "kernels/cpu/product.h"
#include "ops/dense_product.h"

namespace graphfit {

int64_t count_slabs(int64_t rows, int64_t multiplications, int64_t elements) {
  constexpr int64_t most_slabs = 64;
  const int64_t room = std::max<int64_t>(1 << 19, 64 * rows);
  const int64_t most = std::min({rows / 256, std::max<int64_t>(rows / 1024, 2),
                                 rows * multiplications / least_task_multiplications, room / elements, most_slabs});
  return static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(std::max<int64_t>(most, 1))));
}

Tensor sum_over_slabs(int64_t slabs, int64_t elements, c10::function_ref<void(int64_t, float*)> work) {
  const int64_t stride = (elements + 15) / 16 * 16;  // no two slabs share a cache line
  Tensor totals = at::empty({elements}, at::kFloat);
  const Tensor of_later = at::empty({(slabs - 1) * stride}, at::kFloat);
  float* first = totals.data_ptr<float>();
  float* later = of_later.data_ptr<float>();
  share_tasks(slabs, [&](int64_t slab) {
    float* sums = slab == 0 ? first : later + (slab - 1) * stride;
    std::fill_n(sums, elements, 0.0F);
    work(slab, sums);
  });
  if (slabs == 1) return totals;
  share_range(elements, (1 << 15) / slabs, [&](int64_t begin, int64_t end) {
    kernels::cpu::add_row_sums({later + begin, 1, stride}, end - begin, slabs - 1, first + begin);
  });
  return totals;
}

}  // namespace graphfit
