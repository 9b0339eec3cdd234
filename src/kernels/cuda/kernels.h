#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <functional>

#include "kernels/arguments.h"

struct cusparseContext;

/// Each kernel is queued on `stream` and throws `Error` if the launch fails. Outputs must not be empty.
namespace graphfit::kernels::cuda {

void launch(const Spmm& args, cudaStream_t stream);
void launch(const EntryDots& args, cudaStream_t stream);
void launch(const Extreme& args, cudaStream_t stream);
void launch(const ExtremeGradient& args, cudaStream_t stream);
void launch(const Dropout& args, cudaStream_t stream);

/// The plain product y = A x through cuSPARSE, whose order of summation may change from run to run. It needs at least
/// one entry, `offsets`, `columns` and `weight` in entry order, no scales or diagonal, and 16-byte aligned pointers.
/// `allocate` returns device memory that lives until the work on the handle's stream is done.
void cusparse_spmm(const Spmm& args, cusparseContext* handle, const std::function<void*(size_t)>& allocate);

}  // namespace graphfit::kernels::cuda
