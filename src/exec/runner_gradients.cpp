// A runner's gradient is its buffer, and the touched rows of any table that is updated by rows.

#include "core/tensors.h"
#include "core/threads.h"
#include "exec/runner.h"
#include "ranks/collectives.h"

namespace graphfit {

void Runner::zero_gradients() {
  gradients_.zero();
  for (const auto& table : tables_) table->clear();
}

void Runner::divide_gradients(double weight) {
  gradients_.divide(weight);
  for (const auto& table : tables_) {
    const Tensor own = table->gradients();
    const ShortTorchOps alone(own.numel());
    own.div_(weight);
  }
}

void Runner::clip_gradients(double max_norm) {
  Tensor norm = gradients().norm();
  for (const auto& table : tables_) norm = norm.hypot(transfer(table->gradients().norm(), device()));
  const Tensor factor = norm.reciprocal_().mul_(max_norm).clamp_max_(1);
  gradients().mul_(factor);
  for (const auto& table : tables_) table->gradients().mul_(factor.cpu());
}

void Runner::sum_gradients_over_ranks() {
  sum_over_ranks(gradients());
  for (const auto& table : tables_) {
    Message own;
    own.put_tensor(table->rows()).put_tensor(table->gradients());
    table->clear();
    for (Message& rank : gather_to_all(own)) {
      const Tensor rows = rank.take_tensor();
      table->add(rows, rank.take_tensor());
    }
  }
}

}  // namespace graphfit
