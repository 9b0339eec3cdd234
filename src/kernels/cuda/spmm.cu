// One thread owns a few adjacent features of one output row and sums them in entry order. There are no atomics, so
// results repeat bit for bit. Rows that are 16-byte aligned are read 16 bytes at a time.

#include "kernels/cuda/kernels.h"
#include "kernels/cuda/launch.cuh"

namespace graphfit::kernels::cuda {
namespace {

template <class Real, int Size>
struct alignas(sizeof(Real) * Size) Packet {
  Real values[Size];
};

template <class Real, class Index, int Size>
__global__ void spmm_kernel(Spmm args) {
  using Features = Packet<Real, Size>;
  const TypedPattern<Index> pattern(args.pattern);
  const auto* x = static_cast<const Features*>(args.x);
  const int64_t packets = args.width / Size;
  for_each_item(args.pattern.rows, packets, [&](int64_t row, int64_t packet) {
    Features sum{};
    const auto add = [&](Real weight, int64_t source) {
      const Features features = x[source * packets + packet];
      for (int i = 0; i < Size; ++i) sum.values[i] += weight * features.values[i];
    };
    for (int64_t entry = pattern.start(row), end = pattern.start(row + 1); entry < end; ++entry) {
      const int64_t column = pattern.column(entry);
      add(factor<Real>(args.weight, pattern.id(entry)) * factor<Real>(args.column_scale, column), column);
    }
    for (int i = 0; i < Size; ++i) sum.values[i] *= factor<Real>(args.row_scale, row);
    if (row < args.diagonal_size) add(factor<Real>(args.diagonal, row), row);
    static_cast<Features*>(args.y)[row * packets + packet] = sum;
  });
}

/// The lanes of a row take its entries in turn.
template <class Real, class Index>
__global__ void entry_dots_kernel(EntryDots args) {
  const TypedPattern<Index> pattern(args.pattern);
  for_each_item(args.pattern.rows, blockDim.x, [&](int64_t row, int64_t lane) {
    const Real* left = static_cast<const Real*>(args.left) + row * args.width;
    for (int64_t entry = pattern.start(row) + lane, end = pattern.start(row + 1); entry < end; entry += blockDim.x) {
      const int64_t column = pattern.column(entry);
      const Real* right = static_cast<const Real*>(args.right) + column * args.width;
      Real sum = 0;
      for (int64_t c = 0; c < args.width; ++c) sum += left[c] * right[c];
      static_cast<Real*>(args.dots)[pattern.id(entry)] =
          factor<Real>(args.row_scale, row) * factor<Real>(args.column_scale, column) * sum;
    }
  });
}

bool aligned_to_16(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer) % 16 == 0; }

}  // namespace

void launch(const Spmm& args, cudaStream_t stream) {
  visit_types(args.types, [&]<class Real, class Index>(Real, Index) {
    constexpr int size = 16 / sizeof(Real);
    if (args.width % size == 0 && aligned_to_16(args.x) && aligned_to_16(args.y)) {
      launch_over_rows(spmm_kernel<Real, Index, size>, args, args.pattern.rows, args.width / size, stream);
    } else {
      launch_over_rows(spmm_kernel<Real, Index, 1>, args, args.pattern.rows, args.width, stream);
    }
  });
}

void launch(const EntryDots& args, cudaStream_t stream) {
  visit_types(args.types, [&]<class Real, class Index>(Real, Index) {
    const int64_t mean_degree = args.pattern.entries / args.pattern.rows;
    launch_over_rows(entry_dots_kernel<Real, Index>, args, args.pattern.rows, mean_degree, stream);
  });
}

}  // namespace graphfit::kernels::cuda
