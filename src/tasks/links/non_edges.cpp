// The pair a < b has the number b (b - 1) / 2 + a. With two sides, the i-th node of the first and the j-th of the
// second, which has n, have the number i n + j.

#include "tasks/links/non_edges.h"

#include <cmath>
#include <unordered_set>

#include "core/tensors.h"

namespace graphfit {

NonEdges::NonEdges(int64_t nodes, const Tensor& links, const Tensor& sides) : pairs_(nodes * (nodes - 1) / 2) {
  const auto [low, high] = links.aminmax(1);
  Tensor numbers = (high * (high - 1)).floor_divide_(2) + low;
  if (sides.defined()) {
    for (const int side : {0, 1}) members_.at(side) = to_vector<int64_t>(sides.eq(side).nonzero());
    pairs_ = std::ssize(members_[0]) * std::ssize(members_[1]);
    const Tensor terms =
        at::where(sides.eq(0), (sides.eq(0).cumsum(0) - 1) * std::ssize(members_[1]), sides.eq(1).cumsum(0) - 1);
    numbers = terms.take(links).sum(1);
  }
  gaps_ = to_vector<int64_t>(std::get<0>(numbers.sort()) - at::arange(numbers.numel()));
}

NonEdges::Pair NonEdges::operator[](int64_t rank) const {
  const int64_t number = rank + (std::ranges::upper_bound(gaps_, rank) - gaps_.begin());
  if (const int64_t width = std::ssize(members_[1]); width > 0)
    return {members_[0][number / width], members_[1][number % width]};
  auto high = static_cast<int64_t>(std::sqrt(2 * static_cast<double>(number))) + 2;
  while (high * (high - 1) / 2 > number) --high;
  return {number - high * (high - 1) / 2, high};
}

// Floyd's sampling, and then a shuffle.
std::vector<NonEdges::Pair> NonEdges::draw_distinct(int64_t wanted, RandomKey key) const {
  RandomStream random(key);
  std::unordered_set<int64_t> taken;
  std::vector<Pair> pairs;
  for (int64_t last = std::max<int64_t>(count() - wanted, 0); last < count(); ++last) {
    int64_t rank = random.below(last + 1);
    if (!taken.insert(rank).second) taken.insert(rank = last);
    pairs.push_back((*this)[rank]);
  }
  random.shuffle(pairs);
  return pairs;
}

}  // namespace graphfit
