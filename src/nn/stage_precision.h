#pragma once

#include <vector>

#include "graphfit/nn/model.h"
#include "ops/rounding.h"

namespace graphfit::detail {

/// Where a model's rows may stay in bfloat16. A stage that is not built in gets float32 and runs under autocast.
class StagePrecision {
 public:
  explicit StagePrecision(const Model& model);

  Rounding rounding(size_t stage, at::Device device) const;
  /// A stage's output as the next one takes it.
  State passed_on(size_t stage, State output) const;
  /// Whether any stage leaves its products to LibTorch on the CPU.
  bool has_autocast() const;

 private:
  enum class Kind { other, built_in, takes_bfloat16 };

  bool next_takes_bfloat16(size_t stage) const;

  const Model& model_;
  std::vector<Kind> kinds_;
};

}  // namespace graphfit::detail
