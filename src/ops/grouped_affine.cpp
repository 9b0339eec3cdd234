#include "ops/grouped_affine.h"

#include <bit>

#include "core/tensors.h"
#include "gpu/parcel.h"
#include "ops/dense_product.h"
#include "ops/first_order.h"

namespace graphfit {
namespace {

/// Runs are cut into tiles of equal height, which one batched product multiplies by copies of their weights. Rows go
/// there and back by `index_copy`, whose gradient needs no atomics, and what has no place goes to a spare last row.
Tensor grouped_by_tiles(const Tensor& x, const RowRuns& runs, const Tensor& weight, const Tensor& bias) {
  const int64_t rows = x.size(0);
  const auto height = static_cast<int64_t>(std::bit_ceil(std::clamp<size_t>(rows / (4 * runs.size() + 1), 8, 512)));
  std::vector<int64_t> groups;  // of the tiles
  std::vector<int64_t> row_of_slot;
  for (const auto& [group, first, count] : runs) {
    for (int64_t row = first; row < first + count; ++row) row_of_slot.push_back(row);
    groups.resize((row_of_slot.size() + height - 1) / height, group);
    row_of_slot.resize(groups.size() * height, rows);
  }
  const int64_t slots = std::ssize(row_of_slot);
  std::vector<int64_t> slot_of_row(rows + 1, slots);
  for (int64_t slot = 0; slot < slots; ++slot) slot_of_row[row_of_slot[slot]] = slot;
  slot_of_row.pop_back();

  Tensor into_tiles;
  Tensor into_rows;
  Tensor choice;  // [tiles, groups], one-hot
  Parcel parcel(x.device());
  parcel.add(to_tensor(slot_of_row), into_tiles);
  parcel.add(to_tensor(row_of_slot), into_rows);
  parcel.add(to_tensor(groups).unsqueeze(1).eq(at::arange(weight.size(0))).to(weight.scalar_type()), choice);
  parcel.deliver();

  const auto moved = [](const Tensor& values, const Tensor& places, int64_t count) {
    return values.new_zeros({count + 1, values.size(1)}).index_copy_(0, places, values).narrow(0, 0, count);
  };
  const Tensor tiled = moved(x, into_tiles, slots).unflatten(0, {slots / height, height});
  const Tensor weights = choice.mm(weight.flatten(1)).unflatten(1, weight.sizes().slice(1)).mT();
  const Tensor mapped =
      bias.defined() ? at::baddbmm(choice.mm(bias).unsqueeze(1), tiled, weights) : at::bmm(tiled, weights);
  return moved(mapped.flatten(0, 1), into_rows, rows);
}

/// [rows, width], with zeros where no run lies. The runs rise.
Tensor empty_in_runs(int64_t rows, int64_t width, const RowRuns& runs) {
  Tensor result = at::empty({rows, width}, at::kFloat);
  float* cells = result.data_ptr<float>();
  int64_t done = 0;
  for (const RowRun& run : runs)
    std::fill(cells + std::exchange(done, run.first + run.count) * width, cells + run.first * width, 0.0F);
  std::fill(cells + done * width, cells + rows * width, 0.0F);
  return result;
}

Tensor rows_in(const Tensor& matrix, const RowRun& run) { return matrix.narrow(0, run.first, run.count); }

Tensor grouped_forward(const RowRuns& runs, const Tensor& x, const Tensor& weight, const Tensor& bias) {
  Tensor y = empty_in_runs(x.size(0), weight.size(1), runs);
  for (const RowRun& run : runs)
    product_into(rows_in(y, run), rows_in(x, run), weight[run.group].t(),
                 {.bias = bias.defined() ? bias[run.group] : bias});
  return y;
}

std::vector<Tensor> grouped_backward(const RowRuns& runs, const Backward& pass) {
  const Tensor& x = pass.inputs[0];
  const Tensor& weight = pass.inputs[1];
  std::vector<Tensor> grads(3);
  if (pass.wants[0]) grads[0] = empty_in_runs(x.size(0), x.size(1), runs);
  if (pass.wants[1] || pass.wants[2]) grads[1] = at::zeros(weight.sizes(), at::kFloat);
  if (pass.wants[2]) grads[2] = at::zeros(pass.inputs[2].sizes(), at::kFloat);
  for (const RowRun& run : runs) {
    const Tensor grad = rows_in(pass.grad, run);
    if (grads[0].defined()) product_into(rows_in(grads[0], run), grad, weight[run.group]);
    if (grads[1].defined()) {
      product_into(grads[1][run.group], grad.t(), rows_in(x, run),
                   {.adds = true, .row_sums = grads[2].defined() ? grads[2][run.group] : Tensor()});
    }
  }
  return grads;
}

}  // namespace

Tensor grouped_affine(const Tensor& x, const RowRuns& runs, const Tensor& weight, const Tensor& bias) {
  if (!has_own_product(x) || !has_own_product(weight)) return grouped_by_tiles(x, runs, weight, bias);
  return FirstOrderOp{
      .name = "grouped_affine",
      .forward = [runs](const std::vector<Tensor>& in) { return grouped_forward(runs, in[0], in[1], in[2]); },
      .backward = [runs](const Backward& pass) { return grouped_backward(runs, pass); },
      .composed = [runs](const std::vector<Tensor>& in) { return grouped_by_tiles(in[0], runs, in[1], in[2]); }}(
      {x.contiguous(), weight, bias});
}

}  // namespace graphfit
