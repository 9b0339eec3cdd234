#pragma once

#include <cstddef>
#include <cstdint>

namespace graphfit {

/// While it lives, this thread's large tensors lie in a file, once the first 32 MiB are in use. The system can take
/// their pages back, so work that needs several times its result for a moment, as reading data does, cannot fill the
/// memory. A block keeps its address: the file is mapped over it, and `settle` maps memory there again.
///
/// Without the arena, or once the disk is full, tensors stay in memory.
class Spill {
 public:
  /// `file` is empty, and stays open while this lives.
  explicit Spill(int file);
  Spill(const Spill&) = delete;
  Spill& operator=(const Spill&) = delete;
  ~Spill();

  /// Moves the tensors that are still there into memory, and spills no more. No other thread may be using them.
  void settle();

  /// For the allocator: a block that is new, and one that is about to be freed on any thread.
  static void offer(void* block, size_t bytes);
  static void withdraw(void* block);

 private:
  int file_;
  int64_t used_before_ = 0;
  int64_t file_bytes_ = 0;
  Spill* outer_;
  bool is_settled_ = false;
};

}  // namespace graphfit
