#pragma once

#include <string>

namespace graphfit {

struct GpuAvailability {
  int count = 0;
  std::string why_none;
};

/// Defined under memory/cuda or memory/no_cuda.
GpuAvailability find_gpus();

}  // namespace graphfit
