#include "memory/gpus.h"

#include "core/build_info.h"

namespace graphfit {

Gpus find_gpus() {
  return {"", {}, std::string("graphfit was built without CUDA, because ") + build_info::no_cuda_reason};
}

}  // namespace graphfit
