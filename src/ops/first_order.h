#pragma once

#include <torch/csrc/autograd/custom_function.h>

#include <functional>
#include <vector>

#include "graphfit/core/tensor.h"

namespace graphfit {

/// What a backward pass is given: the inputs as they went in, the output if it was kept, and the output's gradient.
struct Backward {
  std::vector<Tensor> inputs;
  Tensor output;
  Tensor grad;
  std::vector<bool> wants;  ///< for each input
};

/// An op with a hand-written first derivative, which unless `composed` refuses a second one by name. No function may
/// capture a tensor that has a gradient.
struct FirstOrderOp {
  const char* name;
  std::function<Tensor(const std::vector<Tensor>& inputs)> forward;
  /// A gradient for each input; undefined where none is wanted.
  std::function<std::vector<Tensor>(const Backward& pass)> backward;
  bool keeps_inputs = true;
  bool keeps_output = false;
  /// The same op from ones that have every derivative, which then serves for a second one.
  std::function<Tensor(const std::vector<Tensor>& inputs)> composed{};

  /// An optional input may be undefined.
  Tensor operator()(const std::vector<Tensor>& inputs) const;
};

}  // namespace graphfit
