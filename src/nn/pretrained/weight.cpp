#include "nn/pretrained/weight.h"

#include "core/tensors.h"
#include "io/mapped_file.h"

namespace graphfit {

Tensor Weight::beside(const Tensor& like) const {
  return frozen_ ? frozen_->view_or_copy().to(like.device(), at::promote_types(like.scalar_type(), at::kFloat))
                 : parameter_;
}

Tensor Weight::rows(const Tensor& indices, const Tensor& like) const {
  if (frozen_) return transfer(frozen_->rows(indices), like.device()).to(like.scalar_type());
  // A sparse gradient is added to the one that is there. A dense one would first be as large as the table.
  return at::embedding(parameter_, transfer(indices, like.device()), /*padding_idx=*/-1, /*scale_grad_by_freq=*/false,
                       /*sparse=*/parameter_.grad().defined());
}

Weight WeightSource::take(torch::nn::Module& owner, const std::string& name, const std::string& stored_name,
                          at::IntArrayRef shape) {
  const StoredTensor stored = files_.get(stored_name, shape);
  if (!is_frozen_) return Weight(owner.register_parameter(name, stored.copy().to(at::kFloat)));
  digest_ = digest_.with(bytes_of(stored.bytes().contiguous()));
  return Weight(stored);
}

}  // namespace graphfit
