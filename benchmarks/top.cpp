// The top 10 of 1,000,000 candidates for each of 10,000 queries, at width 64. It prints the seconds, and the most bytes
// that were held beyond the vectors.

#include <ATen/ATen.h>

#include <chrono>
#include <iostream>

#include "graphfit/memory/arena.h"
#include "memory/device_memory.h"
#include "ops/ranking.h"

int main() {
  using namespace graphfit;
  constexpr int64_t users = 10'000;
  constexpr int64_t known_each = 20;
  install_arena();
  at::manual_seed(0);
  const Tensor items = at::randn({1'000'000, 64});
  const Tensor known =
      at::randint(1, items.size(0) / known_each, {users, known_each}, at::kLong).cumsum(1).to(at::kInt);
  const Queries queries{at::randn({users, 64}), (at::arange(users + 1) * known_each).unfold(0, 2, 1), known.flatten()};

  DeviceMemory& memory = *memory_of(at::kCPU);
  const int64_t before = memory.used();
  memory.take_peak_used();
  const auto start = std::chrono::steady_clock::now();
  const BestCandidates best = best_candidates(
      queries, {0, items.size(0), [&](int64_t first, int64_t end) { return items.slice(0, first, end); }}, 10);
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
  std::cout << taken.count() << ' ' << memory.take_peak_used() - before << '\n';

  const Tensor scores = items.mv(queries.vectors[0]).index_fill_(0, known[0].to(at::kLong), -INFINITY);
  return std::get<1>(scores.topk(10)).equal(best.numbers[0]) ? 0 : 1;
}
