#pragma once

#include <utility>

#include "graphfit/core/tensor.h"
#include "kernels/cpu/product.h"

// Under `precision: bfloat16`, an executor tells the ops of a built-in stage how far they may round. They then do so
// where it pays, which they judge by widths and never by the number of rows.
namespace graphfit {

enum class Rounding {
  none,
  operands,  ///< Products may round theirs. Sums and norms give bfloat16 if they get it.
  results,   ///< Products may give bfloat16 too.
};

/// For the calling thread, while it lives.
class RoundingScope {
 public:
  static Rounding current() { return own(); }

  explicit RoundingScope(Rounding rounding) : before_(std::exchange(own(), rounding)) {}
  RoundingScope(const RoundingScope&) = delete;
  RoundingScope& operator=(const RoundingScope&) = delete;
  ~RoundingScope() { own() = before_; }

 private:
  static Rounding& own() {
    thread_local Rounding rounding = Rounding::none;
    return rounding;
  }

  Rounding before_;
};

/// Narrower rows save too few cache lines to pay for their conversion. Outputs are mostly among them.
inline constexpr int64_t least_bfloat16_width = 128;

/// Whether a product on the CPU should round its float32 operands, of which one is this weight.
inline bool rounds_operands(const Tensor& weight) {
  constexpr int64_t least_width = 32;
  return RoundingScope::current() != Rounding::none && std::min(weight.size(0), weight.size(1)) >= least_width &&
         kernels::cpu::multiplies_bfloat16();
}

inline at::ScalarType type_of_product(int64_t width) {
  return RoundingScope::current() == Rounding::results && width >= least_bfloat16_width ? at::kBFloat16 : at::kFloat;
}

/// Whether x is bfloat16, and an op whose kernel can read that must widen it all the same.
inline bool must_widen(const Tensor& x) {
  return x.defined() && x.scalar_type() == at::kBFloat16 &&
         (RoundingScope::current() == Rounding::none || x.dim() != 2 || x.size(1) < least_bfloat16_width);
}

/// The type of the arithmetic on x.
inline at::ScalarType real_type(const Tensor& x) {
  return x.scalar_type() == at::kBFloat16 ? at::kFloat : x.scalar_type();
}
inline at::TensorOptions real_options(const Tensor& x) { return x.options().dtype(real_type(x)); }

}  // namespace graphfit
