// The formulas are free of branches, so the compiler vectorises them for each target.

#include "kernels/cpu/highway_config.h"

#include "kernels/cell_formulas.h"
#include "kernels/cpu/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/cell_step.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace graphfit::kernels::cpu::HWY_NAMESPACE {
namespace {

template <class Real, Cell Kind>
void cell_rows(const CellStep& args, int64_t begin, int64_t end) {
  const int64_t width = args.width;
  for (int64_t index = begin; index < end; ++index) {
    const CellRow<Real, Kind> row(args, index);
    // NOLINTNEXTLINE(bugprone-branch-clone): it does not look below a pragma
    if (args.input_grad != nullptr) {
#pragma omp simd
      for (int64_t c = 0; c < width; ++c) row.backward(c);
    } else {
#pragma omp simd
      for (int64_t c = 0; c < width; ++c) row.forward(c);
    }
  }
}

void cell_step(const CellStep& args, int64_t begin, int64_t end) {
  visit_cell(args, [&]<class Real, class Kind>(Real, Kind) { cell_rows<Real, Kind::value>(args, begin, end); });
}

}  // namespace
}  // namespace graphfit::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace graphfit::kernels::cpu {

HWY_EXPORT(cell_step);

void run(const CellStep& args, int64_t begin, int64_t end) { HWY_DYNAMIC_DISPATCH(cell_step)(args, begin, end); }

}  // namespace graphfit::kernels::cpu
#endif
