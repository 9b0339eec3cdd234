#include "kernels/cuda/kernels.h"
#include "kernels/cuda/launch.cuh"
#include "kernels/dropout_bits.h"

namespace graphfit::kernels::cuda {
namespace {

template <class Real>
__global__ void dropout_kernel(Dropout args) {
  for_each_item(args.rows, args.width, [&](int64_t row, int64_t c) {
    const uint32_t bits = dropout_bits(dropout_row_seed(args.key, args.row_keys[row]), static_cast<uint32_t>(c));
    const int64_t at = row * args.width + c;
    static_cast<Real*>(args.y)[at] =
        static_cast<const Real*>(args.x)[at] * (bits >= args.threshold ? static_cast<Real>(args.scale) : Real{0});
  });
}

}  // namespace

void launch(const Dropout& args, cudaStream_t stream) {
  launch_over_rows(args.types.float64 ? dropout_kernel<double> : dropout_kernel<float>, args, args.rows, args.width,
                   stream);
}

}  // namespace graphfit::kernels::cuda
