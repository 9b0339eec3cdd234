#pragma once

#include <functional>
#include <vector>

#include "graphfit/core/tensor.h"

namespace graphfit {

/// One buffer, of which each parameter's gradient is a piece.
class GradientBuffer {
 public:
  /// For those of `parameters` that require a gradient. Only with gradients off may none of them.
  explicit GradientBuffer(const std::vector<Tensor>& parameters);

  const Tensor& values() const { return values_; }
  void zero();
  /// It allocates nothing, since it comes after the last chance to recover.
  void divide(double weight);

  /// Adds to the buffer what `backward` gives the parameters. Autograd would take a launch for each, so on a GPU the
  /// small ones are first left to it, and then added all at once.
  void collect(const std::function<void()>& backward);

 private:
  std::vector<Tensor> parameters_;
  std::vector<Tensor> pieces_;
  std::vector<size_t> small_;
  Tensor values_;
  Tensor divisor_;  // a scalar on the CPU
};

}  // namespace graphfit
