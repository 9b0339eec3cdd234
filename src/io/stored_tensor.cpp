#include "io/stored_tensor.h"

#include <ATen/ATen.h>

#include <cstring>

#include "core/fail.h"
#include "io/mapped_file.h"

namespace graphfit {

std::optional<StoredTensor> StoredTensor::within(const Tensor& bytes, at::ScalarType type, std::vector<int64_t> shape,
                                                 std::vector<int64_t> strides) {
  const bool is_dense = strides.empty();
  if (!is_dense && strides.size() != shape.size()) return std::nullopt;
  strides.resize(shape.size());
  const auto element = static_cast<int64_t>(c10::elementSize(type));
  int64_t total = element;
  int64_t end = element;
  for (size_t i = shape.size(); i-- > 0;) {
    int64_t span = 0;
    if (shape[i] < 0 || strides[i] < 0 || __builtin_mul_overflow(strides[i], element, &strides[i])) return std::nullopt;
    if (is_dense) strides[i] = total;
    if (__builtin_mul_overflow(total, shape[i], &total) || __builtin_mul_overflow(shape[i] - 1, strides[i], &span) ||
        __builtin_add_overflow(end, span, &end))
      return std::nullopt;
  }
  if (total > bytes.numel() || (total > 0 && end > bytes.numel())) return std::nullopt;
  shape.push_back(element);
  strides.push_back(1);
  return StoredTensor(bytes.as_strided(shape, strides), type);
}

Tensor StoredTensor::copy() const {
  Tensor own = at::empty(shape(), type_);
  if (own.numel() == 0) return own;
  if (bytes_.is_contiguous()) {
    std::memcpy(own.data_ptr(), bytes_.const_data_ptr(), own.nbytes());
  } else {
    own.unsqueeze(-1).view(at::kByte).copy_(bytes_);
  }
  return own;
}

Tensor StoredTensor::view_or_copy() const {
  if (!bytes_.is_contiguous() || reinterpret_cast<uintptr_t>(bytes_.const_data_ptr()) % bytes_.size(-1) != 0)
    return copy();
  return at::from_blob(bytes_.data_ptr(), shape(), [file = bytes_](void* /*start*/) {}, type_);
}

Tensor StoredTensor::rows(const Tensor& indices) const {
  if (!bytes_.is_contiguous()) return bytes_.index({indices}).contiguous().view(type_).squeeze(-1);
  return bytes_.index_select(0, indices).view(type_).squeeze(-1);
}

void check_not_a_pointer(const std::filesystem::path& path, const Tensor& bytes) {
  if (bytes_of(bytes).starts_with("version https://git-lfs"))
    fail("{}: is only git's pointer to the real file. Run git lfs pull in that folder.", path.string());
}

}  // namespace graphfit
