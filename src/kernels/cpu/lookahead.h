#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

namespace graphfit::kernels::cpu {

/// Memory that a thread will soon need. A product asks for it between its multiplications, where the wait costs
/// nothing, so that a pass takes the longer of its arithmetic and its traffic instead of their sum.
class Lookahead {  // NOLINT(cppcoreguidelines-pro-type-member-init): what is read has been written
 public:
  using Pieces = std::span<const std::byte* const>;

  static constexpr int64_t piece_bytes = 256;

  /// What does not fit is left out, as is null.
  void add_bytes(const void* first, int64_t bytes) {
    for (int64_t done = 0; first != nullptr && done < bytes && end_ < capacity; done += piece_bytes)
      pieces_[end_++] = static_cast<const std::byte*>(first) + done;
  }
  void add(const float* first, int64_t floats) { add_bytes(first, floats * 4); }
  void clear() { next_ = end_ = 0; }

  /// Spreads what was added over products with so many multiplications.
  void pace(int64_t multiplications) {
    pieces_per_multiplication_ =
        static_cast<float>(end_ - next_) / static_cast<float>(std::max<int64_t>(multiplications, 1));
  }

  /// The pieces that are due during that many multiplications, up to `most`.
  Pieces take(int64_t multiplications, int64_t most) {
    if (next_ == end_) return {};
    due_ = std::min(due_ + pieces_per_multiplication_ * static_cast<float>(multiplications), static_cast<float>(most));
    const int64_t count = std::min(static_cast<int64_t>(due_), end_ - next_);
    due_ -= static_cast<float>(count);
    next_ += count;
    return {pieces_.data() + next_ - count, static_cast<size_t>(count)};
  }

 private:
  static constexpr int64_t capacity = 3072;

  std::array<const std::byte*, capacity> pieces_;
  int64_t next_ = 0;
  int64_t end_ = 0;
  float pieces_per_multiplication_ = 0;
  float due_ = 0;
};

}  // namespace graphfit::kernels::cpu
