#include "train/yardsticks/kept_rows.h"

#include <ATen/ATen.h>

#include <numeric>

namespace graphfit {
namespace {

constexpr int64_t enough_cells = 1 << 19;
constexpr int64_t enough_rows = 512;

uint64_t lot_of(int64_t number) { return RandomKey(0).with("kept rows").with(number).bits(); }

}  // namespace

Tensor heap_copy(const Tensor& values, at::ScalarType type) {
  const auto storage =
      std::make_shared<std::vector<double>>(values.numel() * at::elementSize(type) / sizeof(double) + 1);
  return at::from_blob(storage->data(), values.sizes(), [storage](void* /*data*/) {}, type).copy_(values);
}

KeptRows::KeptRows(const ScoredRows& like)
    : width_(like.outputs.size(1)),
      target_width_(like.targets.dim() == 1 ? 1 : like.targets.size(1)),
      has_flat_targets_(like.targets.dim() == 1),
      output_type_(like.outputs.scalar_type()),
      target_type_(like.targets.scalar_type()) {}

void KeptRows::append(const Row& row) {
  numbers_.push_back(row.number);
  for (const std::span<const double> cells : {row.outputs, row.baseline, row.target})
    cells_.insert(cells_.end(), cells.begin(), cells.end());
}

int64_t KeptRows::most_cells(int64_t rows, int64_t width) {
  return std::min(rows * 3 * width, std::max(enough_cells, enough_rows * 3 * width));
}

void KeptRows::offer(const Row& row) {
  ++seen_;
  if (lot_of(row.number) <= highest_lot_) append(row);
  if (std::ssize(cells_) <= enough_cells || size() <= enough_rows) return;
  highest_lot_ /= 2;
  const KeptRows before = *this;
  numbers_.clear();
  cells_.clear();
  for (int64_t i = 0; i < before.size(); ++i) {
    if (lot_of(before[i].number) <= highest_lot_) append(before[i]);
  }
}

KeptRows KeptRows::sample(int64_t most) const {
  std::vector<int64_t> order(size());
  std::iota(order.begin(), order.end(), 0);
  if (most < size())
    std::ranges::nth_element(order, order.begin() + most, {}, [&](int64_t i) { return lot_of(numbers_[i]); });
  order.resize(std::min(most, size()));
  std::ranges::sort(order, {}, [&](int64_t i) { return numbers_[i]; });
  KeptRows chosen = *this;
  chosen.numbers_.clear();
  chosen.cells_.clear();
  for (const int64_t i : order) chosen.append((*this)[i]);
  return chosen;
}

KeptRows::Row KeptRows::operator[](int64_t index) const {
  const auto cells = std::span(cells_).subspan(index * (2 * width_ + target_width_));
  return {numbers_[index], cells.first(width_), cells.subspan(width_, width_),
          cells.subspan(2 * width_, target_width_)};
}

KeptRows::Tensors KeptRows::tensors(std::span<const int64_t> indices) const {
  const auto gathered = [&](std::span<const double> Row::* member, int64_t width, at::ScalarType type) {
    std::vector<double> cells;
    cells.reserve(indices.size() * width);
    for (const int64_t index : indices) std::ranges::copy((*this)[index].*member, std::back_inserter(cells));
    return heap_copy(at::from_blob(cells.data(), {std::ssize(indices), width}, at::kDouble), type);
  };
  const Tensor targets = gathered(&Row::target, target_width_, target_type_);
  return {gathered(&Row::outputs, width_, output_type_), gathered(&Row::baseline, width_, output_type_),
          has_flat_targets_ ? targets.flatten() : targets};
}

}  // namespace graphfit
