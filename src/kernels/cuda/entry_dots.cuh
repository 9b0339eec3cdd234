#pragma once

#include "kernels/cuda/geometry.cuh"

namespace graphfit::kernels::cuda {

template <class Real, class Index, int Size>
__global__ void entry_dots_kernel(EntryDots args) {
  const TypedPattern<Index> pattern(args.pattern);
  const int64_t packets = args.width / Size;
  for_each_entry<Index>(args.pattern, [&](int64_t row, int64_t entry) {
    const int64_t column = pattern.column(entry);
    Real sum = 0;
    for_each_item(packets, [&](int64_t packet) {
      const auto left = load<Size, Real>(args.left, row * packets + packet);
      const auto right = load<Size, Real>(args.right, column * packets + packet);
      for (int i = 0; i < Size; ++i) sum += left.values[i] * right.values[i];
    });
    sum = group_sum(sum) * factor<Real>(args.row_scale, row) * factor<Real>(args.column_scale, column);
    if (threadIdx.x == 0) static_cast<Real*>(args.dots)[pattern.id(entry)] = sum;
  });
}

template <class Device>
void launch_on(const EntryDots& args, Device& device) {
  visit_packets(args.types, args.width, {args.left, args.right},
                [&]<class Real, class Index, class Size>(Real, Index, Size) {
                  device.launch(entry_dots_kernel<Real, Index, Size::value>,
                                groups_for(runs_of(args.pattern), args.width / Size::value), args);
                });
}

}  // namespace graphfit::kernels::cuda
