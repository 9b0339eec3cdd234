#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "graphfit/core/tensor.h"
#include "io/descriptor.h"

namespace graphfit {

/// Tensors in a temporary file on disk. Their blocks are reused, since a page that is written for the first time costs
/// far more than one that is written again. The file goes when this and all its tensors have gone.
class ScratchSpace : public std::enable_shared_from_this<ScratchSpace> {
 public:
  /// Uninitialised. Throws if the disk is full, which a write to a mapping could not.
  Tensor empty(at::IntArrayRef shape, at::ScalarType dtype);

 private:
  std::byte* allocate(size_t bytes);

  std::mutex mutex_;
  Descriptor file_;
  size_t file_bytes_ = 0;
  std::vector<std::shared_ptr<void>> mappings_;
  std::span<std::byte> unused_;  // of the last mapping
  std::multimap<size_t, std::byte*> free_;
};

/// Uninitialised, and counted by no budget. If it `may_be_a_file`, a large one lies in a scratch space of its own.
Tensor empty_outside_budget(at::IntArrayRef shape, at::ScalarType dtype, bool may_be_a_file = true);

/// `empty_outside_budget` for a table of which each step changes a few rows anywhere.
Tensor empty_for_scattered_rows(at::IntArrayRef shape, at::ScalarType dtype);

/// Uninitialised, on the CPU, and outside the budget if `tensor` was made so.
Tensor empty_beside(const Tensor& tensor);
bool is_outside_budget(const Tensor& tensor);

/// Writes a whole tensor of `empty_outside_budget` to its file now, if it has one. The system lets only so many changed
/// pages wait, and those of a table that trains are better ones to keep.
void write_out(const Tensor& tensor);

/// Takes the pages under a tensor of any scratch space out of the process, for one that will not be read again soon.
/// Its values stay. For other tensors it does nothing.
void let_pages_go(const Tensor& tensor);

}  // namespace graphfit
