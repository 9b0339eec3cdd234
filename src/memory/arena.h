#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <set>

#include "memory/page_map.h"
#include "memory/team_peak.h"

namespace graphfit {

/// A best-fit allocator that coalesces free blocks and keeps their pages for reuse.
///
/// Its limit is on resident pages, cached ones included, and not on addresses. When a block would pass the limit, pages
/// of free blocks go back to the system first. Fragmentation therefore costs page faults, never a failure: a request is
/// refused only if the pages under live blocks do not fit. It is thread-safe. Under AddressSanitizer, free blocks are
/// poisoned.
class Arena {
 public:
  static constexpr size_t alignment = 64;

  explicit Arena(size_t address_bytes);
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;
  ~Arena();

  /// Null if the block does not fit.
  void* allocate(size_t bytes, Teammate thread = {});
  void free(void* block, Teammate thread = {});

  /// Releases cached pages down to the limit. Live blocks stay, even above it.
  void set_limit(std::optional<int64_t> bytes);
  std::optional<int64_t> limit() const;
  void release_cached();
  /// Says again where huge pages are wanted, after some of its addresses were mapped anew.
  void renew_advice();

  /// Around `fork`, so that the child does not inherit a lock that another thread holds.
  void lock() { mutex_.lock(); }
  void unlock() { mutex_.unlock(); }

  int64_t used() const;  ///< in live blocks
  int64_t held() const;  ///< in resident pages
  /// The highest value since the previous call. In the first, a parallel op counts with its `TeamPeak`.
  int64_t take_peak_used();
  int64_t take_peak_held();

 private:
  struct Block {
    size_t size;
    bool is_free;
  };
  using Blocks = std::map<size_t, Block>;  // by offset; together they cover the address range

  void make_free(Blocks::iterator block);
  void shrink_to(size_t resident_bytes);

  mutable std::mutex mutex_;
  PageMap pages_;
  Blocks blocks_;
  std::set<std::pair<size_t, size_t>> free_;  // (size, offset)
  size_t limit_ = SIZE_MAX;
  size_t used_ = 0;
  size_t peak_used_ = 0;
  TeamPeak team_;
  size_t peak_held_ = 0;
  size_t end_of_use_ = 0;  // of any block so far
};

/// The arena behind CPU tensors, or null before `install_arena`.
Arena* installed_arena();

}  // namespace graphfit
