#include "core/build_info.h"
#include "core/fail.h"
#include "ops/device_switch.h"

namespace graphfit {

template <class Args>
void run_on_cuda(const Args& /*args*/, const Tensor& /*output*/) {
  fail("got a CUDA tensor, but graphfit was built without CUDA, because {}.", build_info::no_cuda_reason);
}

#define GRAPHFIT_INSTANTIATE(Args) template void run_on_cuda(const Args&, const Tensor&);
GRAPHFIT_FOR_EACH_KERNEL(GRAPHFIT_INSTANTIATE)
#undef GRAPHFIT_INSTANTIATE

}  // namespace graphfit
