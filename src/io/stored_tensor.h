#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "graphfit/core/tensor.h"

namespace graphfit {

/// A tensor that stays in its mapped file, at any alignment.
class StoredTensor {
 public:
  /// Nothing if it does not lie within `bytes`. `strides` count elements, and are dense if empty.
  static std::optional<StoredTensor> within(const Tensor& bytes, at::ScalarType type, std::vector<int64_t> shape,
                                            std::vector<int64_t> strides = {});

  at::IntArrayRef shape() const { return bytes_.sizes().slice(0, bytes_.dim() - 1); }
  at::ScalarType type() const { return type_; }
  /// uint8 [shape..., bytes of an element]
  const Tensor& bytes() const { return bytes_; }

  /// A copy of its own.
  Tensor copy() const;
  /// The file's own pages where they can serve, which must then not be written to.
  Tensor view_or_copy() const;
  /// A part of it along one dimension.
  StoredTensor slice(int64_t dimension, int64_t first, int64_t end) const {
    return {bytes_.slice(dimension, first, end), type_};
  }
  /// A copy of some rows.
  Tensor rows(const Tensor& indices) const;

 private:
  StoredTensor(Tensor bytes, at::ScalarType type) : bytes_(std::move(bytes)), type_(type) {}

  Tensor bytes_;
  at::ScalarType type_;
};

using StoredTensors = std::map<std::string, StoredTensor>;

StoredTensors map_safetensors(const std::filesystem::path& path);

/// A dictionary of tensors from `torch.save`, as a zip file or in the format before it. Nothing in it is run.
StoredTensors map_torch_checkpoint(const std::filesystem::path& path);

/// Throws if the file is what git leaves in place of a large one.
void check_not_a_pointer(const std::filesystem::path& path, const Tensor& bytes);

}  // namespace graphfit
