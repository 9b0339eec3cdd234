#include "graphfit/train/loss.h"

namespace graphfit {

LossSum CrossEntropy::operator()(const Tensor& outputs, const Pack& pack) const {
  return {at::cross_entropy_loss(outputs, pack.targets, {}, at::Reduction::Sum),
          static_cast<double>(pack.targets.numel())};
}

}  // namespace graphfit
