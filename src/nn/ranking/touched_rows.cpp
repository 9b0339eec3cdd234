#include "nn/ranking/touched_rows.h"

#include <cstring>

#include "core/tensors.h"
#include "core/threads.h"
#include "io/scratch.h"
#include "nn/ranking/id_input.h"
#include "nn/ranking/row_copies.h"

namespace graphfit {

Tensor TouchedRows::rows() const { return to_tensor(rows_); }

Tensor TouchedRows::gradients() const {
  return gradients_.defined() ? gradients_.narrow(0, 0, std::ssize(rows_)) : table_.narrow(0, 0, 0);
}

void TouchedRows::add(const Tensor& rows, const Tensor& gradients) {
  if (!gradients_.defined()) {
    gradients_ = empty_outside_budget(table_.sizes(), table_.scalar_type());
    slots_.assign(table_.size(0), -1);
  }
  const Tensor dense = gradients.contiguous();
  const auto numbers = elements<const int64_t>(rows);
  const int64_t width = table_.size(1);
  AT_DISPATCH_FLOATING_TYPES(table_.scalar_type(), "TouchedRows", [&] {
    for (int64_t i = 0; i < std::ssize(numbers); ++i) {
      if (i + 16 < std::ssize(numbers)) __builtin_prefetch(&slots_[std::max<int64_t>(numbers[i + 16], 0)]);
      if (numbers[i] < 0) continue;
      const scalar_t* added = dense.const_data_ptr<scalar_t>() + i * width;
      int32_t& slot = slots_[numbers[i]];
      if (slot >= 0) {
        scalar_t* sum = gradients_.data_ptr<scalar_t>() + slot * width;
        std::transform(added, added + width, sum, sum, std::plus());
        continue;
      }
      slot = static_cast<int32_t>(rows_.size());
      rows_.push_back(numbers[i]);
      std::copy_n(added, width, gradients_.data_ptr<scalar_t>() + slot * width);
    }
  });
}

void TouchedRows::clear() {
  for (const int64_t row : rows_) slots_[row] = -1;
  rows_.clear();
}

Tensor TouchedRows::zero_state(int64_t width) const {
  return is_outside_budget(table_) ? empty_for_scattered_rows({table_.size(0), width}, table_.scalar_type()).zero_()
                                   : table_.new_zeros({table_.size(0), width});
}

void TouchedRows::update(const std::vector<Tensor>& states, const Change& change) {
  const int64_t most = (1 << 17) / table_.size(1) + 1;
  if (!blocks_.defined())
    blocks_ = empty_outside_budget({1 + std::ssize(states), most, table_.size(1)}, table_.scalar_type(), false);
  std::vector<Tensor> tables{table_};
  tables.insert(tables.end(), states.begin(), states.end());
  for (int64_t first = 0; first < std::ssize(rows_); first += most) {
    const auto rows = std::span(rows_).subspan(first, std::min(most, std::ssize(rows_) - first));
    std::vector<Tensor> copies = blocks_.unbind();
    for (size_t i = 0; i < tables.size(); ++i) {
      copies[i] = copies[i].as_strided({std::ssize(rows), tables[i].size(1)}, tables[i].strides());
      copy_rows_out(tables[i], rows, copies[i]);
    }
    change(copies[0], gradients_.narrow(0, first, std::ssize(rows)), {copies.begin() + 1, copies.end()});
    for (size_t i = 0; i < tables.size(); ++i) copy_rows_back(tables[i], rows, copies[i]);
  }
}

std::map<std::string, std::shared_ptr<TouchedRows>> touched_rows_of(const torch::nn::Module& module) {
  std::map<std::string, std::shared_ptr<TouchedRows>> found;
  for (const auto& item : module.named_modules("", /*include_self=*/false)) {
    const auto* input = dynamic_cast<const IdInput*>(item.value().get());
    if (input != nullptr && input->touched()) found[item.key() + ".vectors"] = input->touched();
  }
  return found;
}

}  // namespace graphfit
