#include <cusparse.h>

#include <memory>
#include <string>

#include "graphfit/core/error.h"
#include "kernels/cuda/kernels.h"

namespace graphfit::kernels::cuda {
namespace {

void check(cusparseStatus_t status, const char* call) {
  if (status != CUSPARSE_STATUS_SUCCESS) throw Error(std::string(call) + " failed: " + cusparseGetErrorString(status));
}

struct Destroy {
  void operator()(cusparseConstSpMatDescr_t matrix) const { cusparseDestroySpMat(matrix); }
  void operator()(cusparseConstDnMatDescr_t matrix) const { cusparseDestroyDnMat(matrix); }
};

}  // namespace

void cusparse_spmm(const Spmm& args, cusparseContext* handle, const Allocate& allocate) {
  const cudaDataType real = args.types.float64 ? CUDA_R_64F : CUDA_R_32F;
  const cusparseIndexType_t index = args.types.index64 ? CUSPARSE_INDEX_64I : CUSPARSE_INDEX_32I;
  const Pattern& pattern = args.pattern;

  cusparseConstSpMatDescr_t a = nullptr;
  check(cusparseCreateConstCsr(&a, pattern.rows, args.x_rows, pattern.entries, pattern.offsets, pattern.columns,
                               args.weight, index, index, CUSPARSE_INDEX_BASE_ZERO, real),
        "cusparseCreateConstCsr");
  const std::unique_ptr<const cusparseSpMatDescr, Destroy> owns_a(a);
  cusparseConstDnMatDescr_t x = nullptr;
  check(cusparseCreateConstDnMat(&x, args.x_rows, args.width, args.width, args.x, real, CUSPARSE_ORDER_ROW),
        "cusparseCreateConstDnMat");
  const std::unique_ptr<const cusparseDnMatDescr, Destroy> owns_x(x);
  cusparseDnMatDescr_t y = nullptr;
  check(cusparseCreateDnMat(&y, pattern.rows, args.width, args.width, args.y, real, CUSPARSE_ORDER_ROW),
        "cusparseCreateDnMat");
  const std::unique_ptr<const cusparseDnMatDescr, Destroy> owns_y(y);

  visit_types(args.types, [&]<class Real, class Index>(Real, Index) {
    const Real one = 1;
    const Real zero = 0;
    constexpr cusparseOperation_t as_is = CUSPARSE_OPERATION_NON_TRANSPOSE;
    constexpr cusparseSpMMAlg_t for_row_major = CUSPARSE_SPMM_CSR_ALG2;
    size_t bytes = 0;
    check(cusparseSpMM_bufferSize(handle, as_is, as_is, &one, a, x, &zero, y, real, for_row_major, &bytes),
          "cusparseSpMM_bufferSize");
    check(cusparseSpMM(handle, as_is, as_is, &one, a, x, &zero, y, real, for_row_major, allocate(bytes)),
          "cusparseSpMM");
  });
}

}  // namespace graphfit::kernels::cuda
