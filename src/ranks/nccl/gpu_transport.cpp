#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/CUDAStream.h>
#include <nccl.h>

#include "core/fail.h"
#include "ranks/transport.h"

namespace graphfit {
namespace {

void check_nccl(ncclResult_t result) {
  if (result != ncclSuccess)
    fail<Error>("NCCL failed: {}. Run again with NCCL_DEBUG=WARN for the cause.", ncclGetErrorString(result));
}

class NcclTransport final : public GpuTransport {
 public:
  NcclTransport(Transport& ranks, at::Device device) {
    ncclUniqueId id{};
    if (ranks.own() == 0) check_nccl(ncclGetUniqueId(&id));
    ranks.broadcast(&id, sizeof id);
    const c10::cuda::CUDAGuard on_device(device);
    check_nccl(ncclCommInitRank(&communicator_, static_cast<int>(ranks.count()), id, static_cast<int>(ranks.own())));
  }
  NcclTransport(const NcclTransport&) = delete;
  NcclTransport& operator=(const NcclTransport&) = delete;
  ~NcclTransport() override { ncclCommDestroy(communicator_); }

  void sum(const Tensor& values) override {
    if (values.scalar_type() != at::kFloat && values.scalar_type() != at::kDouble)
      fail("ranks sum float32 or float64, but the parameters are {}.", values.toString());
    const c10::cuda::CUDAGuard on_device(values.device());
    check_nccl(ncclAllReduce(values.data_ptr(), values.data_ptr(), values.numel(),
                             values.scalar_type() == at::kFloat ? ncclFloat32 : ncclFloat64, ncclSum, communicator_,
                             c10::cuda::getCurrentCUDAStream()));
  }

 private:
  ncclComm_t communicator_ = nullptr;
};

}  // namespace

std::unique_ptr<GpuTransport> connect_gpus(Transport& ranks, at::Device device) {
  return std::make_unique<NcclTransport>(ranks, device);
}

}  // namespace graphfit
