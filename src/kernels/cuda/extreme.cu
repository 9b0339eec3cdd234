// One thread owns one element of the output, forward and backward, so there are no atomics.

#include "kernels/cuda/kernels.h"
#include "kernels/cuda/launch.cuh"

namespace graphfit::kernels::cuda {
namespace {

template <class Real, class Index>
__global__ void extreme_kernel(Extreme args) {
  const TypedPattern<Index> pattern(args.pattern);
  for_each_item(args.pattern.rows, args.width, [&](int64_t row, int64_t c) {
    Real best = 0;
    Index winner = -1;
    for (int64_t entry = pattern.start(row), end = pattern.start(row + 1); entry < end; ++entry) {
      const Real value = static_cast<const Real*>(args.x)[pattern.column(entry) * args.width + c];
      if (winner < 0 || beats(value, best, args.smallest)) {
        best = value;
        winner = static_cast<Index>(pattern.id(entry));
      }
    }
    static_cast<Real*>(args.y)[row * args.width + c] = best;
    static_cast<Index*>(args.winner)[row * args.width + c] = winner;
  });
}

template <class Real, class Index>
__global__ void extreme_gradient_kernel(ExtremeGradient args) {
  const TypedPattern<Index> pattern(args.transposed);
  for_each_item(args.transposed.rows, args.width, [&](int64_t row, int64_t c) {
    Real sum = 0;
    for (int64_t entry = pattern.start(row), end = pattern.start(row + 1); entry < end; ++entry) {
      const int64_t at = pattern.column(entry) * args.width + c;
      if (static_cast<const Index*>(args.winner)[at] == pattern.id(entry))
        sum += static_cast<const Real*>(args.y_grad)[at];
    }
    static_cast<Real*>(args.x_grad)[row * args.width + c] = sum;
  });
}

}  // namespace

void launch(const Extreme& args, cudaStream_t stream) {
  visit_types(args.types, [&]<class Real, class Index>(Real, Index) {
    launch_over_rows(extreme_kernel<Real, Index>, args, args.pattern.rows, args.width, stream);
  });
}

void launch(const ExtremeGradient& args, cudaStream_t stream) {
  visit_types(args.types, [&]<class Real, class Index>(Real, Index) {
    launch_over_rows(extreme_gradient_kernel<Real, Index>, args, args.transposed.rows, args.width, stream);
  });
}

}  // namespace graphfit::kernels::cuda
