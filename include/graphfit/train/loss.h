#pragma once

#include <string_view>

#include "graphfit/exec/executor.h"

namespace graphfit {

/// An `Objective` that a config can name.
class Loss {
 public:
  using Kind = Loss;
  using Setup = NoSetup;
  static constexpr std::string_view kind_name = "loss";

  virtual ~Loss() = default;
  virtual LossSum operator()(const Tensor& outputs, const Pack& pack) const = 0;
};

/// -log softmax(outputs)[target], summed.
class CrossEntropy : public Loss {
 public:
  LossSum operator()(const Tensor& outputs, const Pack& pack) const override;
};

}  // namespace graphfit
