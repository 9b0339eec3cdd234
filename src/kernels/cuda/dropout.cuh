#pragma once

#include "kernels/cuda/geometry.cuh"
#include "kernels/dropout_bits.h"

namespace graphfit::kernels::cuda {

template <class Real, int Size>
__global__ void dropout_kernel(Dropout args) {
  const int64_t packets = args.width / Size;
  for_each_task(args.rows, [&](int64_t row) {
    const uint64_t seed = dropout_row_seed(args.key, args.row_keys[row]);
    for_each_item(packets, [&](int64_t packet) {
      auto x = load<Size, Real>(args.x, row * packets + packet);
      for (int i = 0; i < Size; ++i) {
        const bool kept = dropout_bits(seed, static_cast<uint32_t>(packet * Size + i)) >= args.threshold;
        x.values[i] *= kept ? static_cast<Real>(args.scale) : Real{0};
      }
      store(args.y, row * packets + packet, x);
    });
  });
}

template <class Device>
void launch_on(const Dropout& args, Device& device) {
  visit_packets(args.types, args.width, {args.x, args.y}, [&]<class Real, class Index, class Size>(Real, Index, Size) {
    device.launch(dropout_kernel<Real, Size::value>, groups_for(args.rows, args.width / Size::value), args);
  });
}

}  // namespace graphfit::kernels::cuda
