#pragma once

#include <bitset>
#include <cstddef>
#include <vector>

namespace graphfit {

/// A large range of reserved addresses, with a record of which of its pages take up real memory.
/// Ranges are [begin, end) in bytes from the start. It is not thread-safe.
class PageMap {
 public:
  /// Reserves up to `bytes` of addresses, which costs no memory.
  explicit PageMap(size_t bytes);
  PageMap(const PageMap&) = delete;
  PageMap& operator=(const PageMap&) = delete;
  ~PageMap();

  std::byte* base() const { return base_; }
  size_t size() const { return size_; }
  size_t page_bytes() const { return page_bytes_; }
  size_t resident_bytes() const { return resident_pages_ * page_bytes_; }

  /// The bytes that touching all of the range would add.
  size_t missing_bytes(size_t begin, size_t end) const;
  /// Makes the range usable and counts it as resident. A huge page brings its neighbours along, so huge pages are used
  /// only while those extras stay within `spare_bytes`. False if the system refuses.
  bool commit(size_t begin, size_t end, size_t spare_bytes);
  /// Returns pages that lie wholly inside the range to the system, from its end, until `wanted_bytes` have gone.
  void release(size_t begin, size_t end, size_t wanted_bytes);
  void renew_advice() const;

 private:
  static constexpr size_t pages_per_region = 512;

  /// The span of one huge page.
  struct Region {
    std::bitset<pages_per_region> resident;
    bool is_huge = true;
  };

  /// Calls `visit(region index, its pages in the range)` for the pages [first, end), last region first, until it
  /// returns false.
  template <class Visit>
  void for_each_region(size_t first, size_t end, const Visit& visit) const;
  size_t region_bytes() const { return pages_per_region * page_bytes_; }
  void set_huge(size_t region, bool is_huge);

  size_t page_bytes_;
  void* mapping_ = nullptr;
  std::byte* base_ = nullptr;
  size_t size_ = 0;
  std::vector<Region> regions_;  // those made accessible so far
  size_t resident_pages_ = 0;
};

}  // namespace graphfit
