#include "memory/gpus.h"

#include <cuda_runtime_api.h>

namespace graphfit {

GpuAvailability find_gpus() {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaSuccess && count > 0) return {count, ""};
  cudaGetLastError();
  int driver = 0;
  if (cudaDriverGetVersion(&driver) != cudaSuccess || driver == 0) return {0, "no NVIDIA driver is loaded"};
  return {0, cudaGetErrorString(status)};
}

}  // namespace graphfit
