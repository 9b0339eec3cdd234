#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <functional>

#include "kernels/arguments.h"

struct cusparseContext;

namespace graphfit::kernels::cuda {

/// Returns device memory that stays valid for the work that is queued on the stream during this call.
using Allocate = std::function<void*(size_t bytes)>;

/// Queues a kernel on `stream`, and throws `Error` if the launch fails. Its output must not be empty.
template <class Args>
void launch(const Args& args, cudaStream_t stream, const Allocate& allocate);

/// The plain product y = A x through cuSPARSE, whose order of summation may change from run to run. It needs at least
/// one entry, `offsets`, `columns` and `weight` in entry order, no scales or diagonal, and 16-byte aligned pointers.
void cusparse_spmm(const Spmm& args, cusparseContext* handle, const Allocate& allocate);

}  // namespace graphfit::kernels::cuda
