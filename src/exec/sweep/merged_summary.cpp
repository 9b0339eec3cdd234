#include "exec/sweep/merged_summary.h"

#include "core/tensors.h"

namespace graphfit {

size_t MergedSummary::add(const Tensor& summary) {
  const at::AutoGradMode with_gradients(true);
  Tensor part = summary.detach();
  if (!stage_.adds_up()) parts_.push_back(part.requires_grad_());
  merged_ = merged_.defined() ? stage_.merge(merged_, part) : part;
  return parts_.size() - 1;
}

const Tensor& MergedSummary::total() {
  if (total_.defined()) return total_;
  const at::NoGradGuard no_gradients;
  stage_.observe(merged_.detach());
  return total_ = merged_.detach().requires_grad_();
}

Tensor MergedSummary::gradient(size_t number) {
  if (stage_.adds_up() || !total_.grad().defined()) return total_.grad();
  if (merged_.defined()) std::exchange(merged_, {}).backward(total_.grad());
  return parts_[number].grad();
}

Tensor MergedSummary::claim_rows(const Tensor& keys) {
  std::vector<int64_t> rows;
  for (int64_t row = 0; const int64_t key : to_vector<int64_t>(keys)) {
    if (claimed_.insert(key).second) rows.push_back(row);
    ++row;
  }
  return transfer(to_tensor(rows), keys.device());
}

}  // namespace graphfit
