#include "core/build_info.h"
#include "core/fail.h"
#include "ops/device_switch.h"

namespace graphfit {

template <class Args>
void run_on_cuda(const Args& /*args*/, const Tensor& /*output*/) {
  fail("got a CUDA tensor, but graphfit was built without CUDA, because {}.", build_info::no_cuda_reason);
}

template void run_on_cuda(const kernels::Spmm&, const Tensor&);
template void run_on_cuda(const kernels::EntryDots&, const Tensor&);
template void run_on_cuda(const kernels::Extreme&, const Tensor&);
template void run_on_cuda(const kernels::ExtremeGradient&, const Tensor&);
template void run_on_cuda(const kernels::Dropout&, const Tensor&);

}  // namespace graphfit
