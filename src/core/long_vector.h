#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

namespace graphfit {

/// From LibTorch's allocator.
void* allocate_like_a_tensor(size_t bytes);
void free_like_a_tensor(void* block);

/// Takes large blocks where tensors do, so that they can wait in a file while data is read; see memory/spill.h.
template <class T>
struct LongAllocator {
  using value_type = T;

  LongAllocator() = default;
  template <class Other>
  LongAllocator(const LongAllocator<Other>& /*other*/) {}  // NOLINT(google-explicit-constructor)
  bool operator==(const LongAllocator&) const = default;

  T* allocate(size_t count) {
    return is_large(count) ? static_cast<T*>(allocate_like_a_tensor(count * sizeof(T)))
                           : std::allocator<T>().allocate(count);
  }
  void deallocate(T* block, size_t count) {
    is_large(count) ? free_like_a_tensor(block) : std::allocator<T>().deallocate(block, count);
  }

 private:
  static bool is_large(size_t count) { return count * sizeof(T) >= size_t{1} << 18U; }
};

/// For what a reader holds for each cell, node or edge, and gives up before training.
template <class T>
using LongVector = std::vector<T, LongAllocator<T>>;
using LongString = std::basic_string<char, std::char_traits<char>, LongAllocator<char>>;

}  // namespace graphfit
