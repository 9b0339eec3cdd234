#include "core/long_vector.h"

#include <c10/core/CPUAllocator.h>

namespace graphfit {

void* allocate_like_a_tensor(size_t bytes) { return c10::GetCPUAllocator()->raw_allocate(bytes); }

void free_like_a_tensor(void* block) { c10::GetCPUAllocator()->raw_deallocate(block); }

}  // namespace graphfit
