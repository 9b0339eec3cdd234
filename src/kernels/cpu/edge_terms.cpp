// Each formula is inlined into a loop over one head's features, which the compiler vectorises for each target. An
// operand that is not given reads a row of zeros, so the loops have no branches.

#include "kernels/cpu/highway_config.h"

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "core/prefetch.h"
#include "kernels/cpu/kernels.h"
#include "kernels/edge_formulas.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/edge_terms.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace graphfit::kernels::cpu::HWY_NAMESPACE {
namespace {

/// One edge's row of each operand.
template <class Real>
using EdgeRows = EdgeValues<const Real*>;

/// Writes, adds or sums one edge's terms. `out` has `width` elements, or for `head_sum` one for each head.
template <class Real, EdgeFormula Formula>
void edge_row(const EdgeRows<Real>& rows, const EdgeTerms& args, Real* out) {
  const EdgeRows<Real> in = rows;
  const auto slope = static_cast<Real>(args.slope);
  const int64_t width = args.width;
  if (args.output == EdgeOutput::each_edge) std::fill_n(out, width, Real{0});
  const auto term = [&](int64_t c, int64_t head) HWY_ATTR {
    return evaluate<Real>(Formula,
                          {in.target[c], in.second_target[c], in.source[c], in.edge[c], in.weight[head],
                           in.second_weight[head], in.channel[c]},
                          slope);
  };
  if (args.heads == width && args.output != EdgeOutput::head_sum) {
#pragma omp simd
    for (int64_t c = 0; c < width; ++c) out[c] += term(c, c);
    return;
  }
  const int64_t head_width = width / args.heads;
  for (int64_t head = 0, first = 0; first < width; ++head, first += head_width) {
    if (args.output == EdgeOutput::head_sum) {
      Real sum = 0;
#pragma omp simd reduction(+ : sum)
      for (int64_t c = first; c < first + head_width; ++c) sum += term(c, head);
      out[head] = sum;
    } else {
#pragma omp simd
      for (int64_t c = first; c < first + head_width; ++c) out[c] += term(c, head);
    }
  }
}

template <class Real, size_t... Formulas>
constexpr auto row_functions(std::index_sequence<Formulas...> /*all*/) {
  return std::array{&edge_row<Real, static_cast<EdgeFormula>(Formulas)>...};
}

template <class Real, class Index>
void edge_term_rows(const EdgeTerms& args, int64_t begin, int64_t end) {
  constexpr int64_t ahead = 8;
  const auto compute =
      row_functions<Real>(std::make_index_sequence<edge_formula_count>{})[static_cast<size_t>(args.formula)];
  const TypedPattern<Index> pattern(args.pattern);
  const std::vector<Real> zeros(args.width);
  const auto row_of = [&](const void* operand, int64_t index, int64_t width) {
    return operand == nullptr ? zeros.data() : static_cast<const Real*>(operand) + index * width;
  };
  const void* far = args.rows_are_sources ? args.target : args.source;
  const int64_t out_width = args.output == EdgeOutput::head_sum ? args.heads : args.width;
  auto* y = static_cast<Real*>(args.y);
  for (int64_t row = begin; row < end; ++row) {
    if (args.output == EdgeOutput::row_sum) std::fill_n(y + row * out_width, out_width, Real{0});
    for (int64_t entry = pattern.start(row), row_end = pattern.start(row + 1); entry < row_end; ++entry) {
      const Real* later = row_of(far, pattern.column(std::min(entry + ahead, args.pattern.entries - 1)), args.width);
      for (int64_t c = 0; c < args.width; c += 64 / sizeof(Real)) prefetch_far(later + c);
      const int64_t target = args.rows_are_sources ? pattern.column(entry) : row;
      const int64_t source = args.rows_are_sources ? row : pattern.column(entry);
      const int64_t edge = pattern.id(entry);
      compute({row_of(args.target, target, args.width), row_of(args.second_target, target, args.width),
               row_of(args.source, source, args.width), row_of(args.edge, edge, args.width),
               row_of(args.weight, edge, args.heads), row_of(args.second_weight, edge, args.heads),
               row_of(args.channel, 0, 0)},
              args, y + (args.output == EdgeOutput::row_sum ? row : edge) * out_width);
    }
  }
}

template <class Real, class Index>
void softmax_rows(const SoftmaxStatistics& args, int64_t begin, int64_t end) {
  const TypedPattern<Index> pattern(args.pattern);
  const int64_t width = args.width;
  for (int64_t row = begin; row < end; ++row) {
    Real* largest = static_cast<Real*>(args.largest) + row * width;
    Real* sum = static_cast<Real*>(args.inverse_sum) + row * width;
    std::fill_n(largest, width, SoftmaxState<Real>().largest);
    std::fill_n(sum, width, Real{0});
    for (int64_t entry = pattern.start(row), row_end = pattern.start(row + 1); entry < row_end; ++entry) {
      const Real* scores = static_cast<const Real*>(args.scores) + entry * width;
#pragma omp simd
      for (int64_t c = 0; c < width; ++c) {
        SoftmaxState<Real> state{largest[c], sum[c]};
        state.merge(scores[c], 1);
        largest[c] = state.largest;
        sum[c] = state.sum;
      }
    }
    for (int64_t c = 0; c < width; ++c) sum[c] = SoftmaxState<Real>{0, sum[c]}.inverse_sum();
  }
}

void edge_terms(const EdgeTerms& args, int64_t begin, int64_t end) {
  visit_types(args.types, [&]<class Real, class Index>(Real, Index) { edge_term_rows<Real, Index>(args, begin, end); });
}

void softmax_statistics(const SoftmaxStatistics& args, int64_t begin, int64_t end) {
  visit_types(args.types, [&]<class Real, class Index>(Real, Index) { softmax_rows<Real, Index>(args, begin, end); });
}

}  // namespace
}  // namespace graphfit::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace graphfit::kernels::cpu {

HWY_EXPORT(edge_terms);
HWY_EXPORT(softmax_statistics);

void run(const EdgeTerms& args, int64_t begin, int64_t end) { HWY_DYNAMIC_DISPATCH(edge_terms)(args, begin, end); }

void run(const SoftmaxStatistics& args, int64_t begin, int64_t end) {
  HWY_DYNAMIC_DISPATCH(softmax_statistics)(args, begin, end);
}

}  // namespace graphfit::kernels::cpu
#endif
