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

/// cuSPARSE takes only the plain forms, on an adjacency and with 16-byte aligned pointers.
bool suits_cusparse(const Spmm& args);
bool suits_cusparse(const EntryDots& args);

/// Its order of summation may change from run to run. The product needs `weight`, and `dots` must start as zeros. Calls
/// on one graph must not overlap on the host.
void run_cusparse(const Spmm& args, cusparseContext* handle, const Allocate& allocate);
void run_cusparse(const EntryDots& args, cusparseContext* handle, const Allocate& allocate);

}  // namespace graphfit::kernels::cuda
