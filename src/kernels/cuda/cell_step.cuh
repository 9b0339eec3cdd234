#pragma once

#include "kernels/cell_formulas.h"
#include "kernels/cuda/geometry.cuh"

namespace graphfit::kernels::cuda {

template <class Real, Cell Kind>
__global__ void cell_step_kernel(CellStep args) {
  for_each_task(args.rows, [&](int64_t index) {
    const CellRow<Real, Kind> row(args, index);
    for_each_item(args.width, [&](int64_t c) { args.input_grad != nullptr ? row.backward(c) : row.forward(c); });
  });
}

template <class Device>
void launch_on(const CellStep& args, Device& device) {
  visit_cell(args, [&]<class Real, class Kind>(Real, Kind) {
    device.launch(cell_step_kernel<Real, Kind::value>, groups_for(args.rows, args.width), args);
  });
}

}  // namespace graphfit::kernels::cuda
