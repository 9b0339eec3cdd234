#include "app/ordered_rows.h"

#include "core/tensors.h"
#include "io/scratch.h"

namespace graphfit {

const Tensor& OrderedRows::waiting() {
  if (!waiting_.defined()) waiting_ = empty_outside_budget({std::ssize(has_come_), width_}, at::kFloat, in_parts_);
  return waiting_;
}

void OrderedRows::add(const Tensor& numbers, const Tensor& values) {
  width_ = values.size(1);
  for (int64_t first = 0; first < values.size(0); first += rows_at_once()) {
    const Tensor some = values.slice(0, first, first + rows_at_once());
    add_some(numbers.slice(0, first, first + rows_at_once()).contiguous(), some.to(at::kCPU, at::kFloat).contiguous());
    let_pages_go(some);
  }
}

void OrderedRows::add_some(const Tensor& numbers, const Tensor& values) {
  const auto own = elements<const int64_t>(numbers);
  for (const int64_t number : own) has_come_.at(number) = true;
  const auto is_gap = [](int64_t before, int64_t after) { return after != before + 1; };
  if (in_parts_ && own.front() == next_ && std::ranges::adjacent_find(own, is_gap) == own.end()) {
    take_(std::exchange(next_, own.back() + 1), values);
  } else {
    waiting().index_copy_(0, numbers, values);
    const auto [low, high] = std::ranges::minmax(own);
    let_pages_go(waiting_.slice(0, low, high + 1));
  }
  if (in_parts_) pass_on(std::find(has_come_.begin() + next_, has_come_.end(), false) - has_come_.begin());
}

void OrderedRows::pass_on(int64_t end) {
  while (next_ < end) {
    const int64_t first = std::exchange(next_, in_parts_ ? std::min(next_ + rows_at_once(), end) : end);
    for (int64_t row = first; row < next_; ++row) {
      if (!has_come_[row]) waiting()[row].fill_(NAN);
    }
    take_(first, waiting().slice(0, first, next_));
    let_pages_go(waiting_.slice(0, first, next_));
  }
}

void OrderedRows::finish() { pass_on(std::ssize(has_come_)); }

}  // namespace graphfit
