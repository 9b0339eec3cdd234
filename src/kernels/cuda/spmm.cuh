#pragma once

#include "kernels/cuda/reduce_rows.cuh"

namespace graphfit::kernels::cuda {

template <class Stored, class Index, int Size>
struct WeightedSum : PacketSum<RealOf<Stored>, Size> {
  using Real = RealOf<Stored>;
  using State = Packet<Real, Size>;

  Spmm args;
  int64_t packets;

  __device__ void add(State& sum, int64_t /*row*/, int64_t entry, int64_t packet) const {
    const TypedPattern<Index> pattern(args.pattern);
    const int64_t column = pattern.column(entry);
    add_row(sum, factor<Real>(args.weight, pattern.id(entry)) * factor<Real>(args.column_scale, column), column,
            packet);
  }

  __device__ void finish(State sum, int64_t row, int64_t packet) const {
    for (int i = 0; i < Size; ++i) sum.values[i] *= factor<Real>(args.row_scale, row);
    if (row < args.diagonal_size) add_row(sum, factor<Real>(args.diagonal, row), row, packet);
    store_features<Stored>(args.y, row * packets + packet, sum);
  }

  __device__ void add_row(State& sum, Real weight, int64_t source, int64_t packet) const {
    const auto x = load<Size, Stored>(args.x, source * packets + packet);
    for (int i = 0; i < Size; ++i) sum.values[i] += weight * widen(x.values[i]);
  }
};

template <class Device>
void launch_on(const Spmm& args, Device& device) {
  visit_stored_packets(
      args.types, args.width, {args.x, args.y}, [&]<class Stored, class Index, class Size>(Stored, Index, Size) {
        const int64_t packets = args.width / Size::value;
        reduce_rows<Index>(args.pattern, packets, WeightedSum<Stored, Index, Size::value>{{}, args, packets}, device);
      });
}

}  // namespace graphfit::kernels::cuda
