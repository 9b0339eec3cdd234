#include "memory/page_map.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>

#include "core/fail.h"

namespace graphfit {

PageMap::PageMap(size_t bytes) : page_bytes_(sysconf(_SC_PAGESIZE)) {
  // Inaccessible addresses are not charged even under strict overcommit.
  for (size_ = bytes / region_bytes() * region_bytes(); size_ > 0;
       size_ = size_ / region_bytes() / 2 * region_bytes()) {
    mapping_ = mmap(nullptr, size_ + region_bytes(), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mapping_ != MAP_FAILED) break;
  }
  if (size_ == 0) fail<Error>("the arena cannot reserve any addresses. Raise the limit of `ulimit -v`.");
  base_ = static_cast<std::byte*>(mapping_) + region_bytes() - reinterpret_cast<uintptr_t>(mapping_) % region_bytes();
  madvise(base_, size_, MADV_HUGEPAGE);  // a system without huge pages is only slower
}

PageMap::~PageMap() { munmap(mapping_, size_ + region_bytes()); }

template <class Visit>
void PageMap::for_each_region(size_t first, size_t end, const Visit& visit) const {
  while (first < end) {
    const size_t region = (end - 1) / pages_per_region;
    const size_t start = std::max(first, region * pages_per_region);
    const auto pages = ~std::bitset<pages_per_region>() >> (pages_per_region - (end - start))
                                                               << (start % pages_per_region);
    if (!visit(region, pages)) return;
    end = start;
  }
}

size_t PageMap::missing_bytes(size_t begin, size_t end) const {
  size_t missing = 0;
  for_each_region(begin / page_bytes_, (end + page_bytes_ - 1) / page_bytes_, [&](size_t region, const auto& pages) {
    const auto absent = region < regions_.size() ? pages & ~regions_[region].resident : pages;
    if (absent.any()) missing += absent.count();
    return true;
  });
  return missing * page_bytes_;
}

bool PageMap::commit(size_t begin, size_t end, size_t spare_bytes) {
  if (const size_t needed = (end + region_bytes() - 1) / region_bytes(); needed > regions_.size()) {
    const size_t added_bytes = (needed - regions_.size()) * region_bytes();
    if (mprotect(base_ + regions_.size() * region_bytes(), added_bytes, PROT_READ | PROT_WRITE) != 0) return false;
    regions_.resize(needed);
  }
  for_each_region(begin / page_bytes_, (end + page_bytes_ - 1) / page_bytes_, [&](size_t index, auto pages) {
    Region& region = regions_[index];
    if (region.resident.none()) {
      const size_t extra_bytes = (pages_per_region - pages.count()) * page_bytes_;
      set_huge(index, extra_bytes <= spare_bytes);
      if (region.is_huge) {
        spare_bytes -= extra_bytes;
        pages.set();
      }
    }
    resident_pages_ += (pages & ~region.resident).count();
    region.resident |= pages;
    return true;
  });
  return true;
}

void PageMap::release(size_t begin, size_t end, size_t wanted_bytes) {
  size_t wanted = wanted_bytes / page_bytes_ + (wanted_bytes % page_bytes_ > 0 ? 1 : 0);
  const size_t end_page = std::min(end / page_bytes_, regions_.size() * pages_per_region);
  for_each_region((begin + page_bytes_ - 1) / page_bytes_, end_page, [&](size_t index, const auto& pages) {
    Region& region = regions_[index];
    const auto idle = pages & region.resident;
    if (idle.none()) return true;
    size_t high = pages_per_region;
    while (!idle[high - 1]) --high;
    size_t low = high;
    for (; low > 0 && pages[low - 1] && wanted > 0; --low) {
      if (!idle[low - 1]) continue;
      region.resident.reset(low - 1);
      --resident_pages_;
      --wanted;
    }
    if (region.resident.any()) set_huge(index, false);  // or the kernel would fill the hole again
    madvise(base_ + index * region_bytes() + low * page_bytes_, (high - low) * page_bytes_, MADV_DONTNEED);
    return wanted > 0;
  });
}

void PageMap::renew_advice() const {
  for (size_t i = 0; i < regions_.size(); ++i)
    madvise(base_ + i * region_bytes(), region_bytes(), regions_[i].is_huge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
}

void PageMap::set_huge(size_t region, bool is_huge) {
  if (std::exchange(regions_[region].is_huge, is_huge) == is_huge) return;
  madvise(base_ + region * region_bytes(), region_bytes(), is_huge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
}

}  // namespace graphfit
