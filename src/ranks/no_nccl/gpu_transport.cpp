#include "ranks/transport.h"

namespace graphfit {

std::unique_ptr<GpuTransport> connect_gpus(Transport& /*ranks*/, at::Device /*device*/) { return nullptr; }

}  // namespace graphfit
