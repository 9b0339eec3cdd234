#pragma once

// Each group of lanes takes a short run of entries, whichever rows they lie in, so hubs need no special care.

#include "kernels/cuda/geometry.cuh"

namespace graphfit::kernels::cuda {

/// Long enough to pay for finding the run's first row.
inline constexpr int64_t entries_per_run = 16;

template <class Real, class Index, int Size>
__global__ void entry_dots_kernel(EntryDots args, int64_t runs) {
  const TypedPattern<Index> pattern(args.pattern);
  const int64_t packets = args.width / Size;
  for_each_task(runs, [&](int64_t run) {
    int64_t entry = run * entries_per_run;
    int64_t row = row_of_entry(pattern, args.pattern.rows, entry);
    for (; entry < (run + 1) * entries_per_run && entry < args.pattern.entries; ++entry) {
      if (entry >= pattern.start(row + 1)) ++row;
      if (entry >= pattern.start(row + 1)) row = row_of_entry(pattern, args.pattern.rows, entry);  // past empty rows
      const int64_t column = pattern.column(entry);
      Real sum = 0;
      for_each_item(packets, [&](int64_t packet) {
        const auto left = load<Size, Real>(args.left, row * packets + packet);
        const auto right = load<Size, Real>(args.right, column * packets + packet);
        for (int i = 0; i < Size; ++i) sum += left.values[i] * right.values[i];
      });
      sum = group_sum(sum) * factor<Real>(args.row_scale, row) * factor<Real>(args.column_scale, column);
      if (threadIdx.x == 0) static_cast<Real*>(args.dots)[pattern.id(entry)] = sum;
    }
  });
}

template <class Device>
void launch_on(const EntryDots& args, Device& device) {
  visit_packets(args.types, args.width, {args.left, args.right},
                [&]<class Real, class Index, class Size>(Real, Index, Size) {
                  const int64_t runs = (args.pattern.entries + entries_per_run - 1) / entries_per_run;
                  device.launch(entry_dots_kernel<Real, Index, Size::value>, groups_for(runs, args.width / Size::value),
                                args, runs);
                });
}

}  // namespace graphfit::kernels::cuda
