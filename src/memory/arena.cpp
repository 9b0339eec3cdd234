#include "memory/arena.h"

#include <algorithm>
#include <utility>

#if __has_include(<sanitizer/asan_interface.h>)
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(start, size) static_cast<void>(0)
#define ASAN_UNPOISON_MEMORY_REGION(start, size) static_cast<void>(0)
#endif

namespace graphfit {

Arena::Arena(size_t address_bytes) : pages_(address_bytes) {
  blocks_[0] = {pages_.size(), true};
  free_.emplace(pages_.size(), 0);
}

// Whatever is mapped at these addresses next must not inherit the poison.
Arena::~Arena() { ASAN_UNPOISON_MEMORY_REGION(pages_.base(), end_of_use_); }

void* Arena::allocate(size_t bytes, Teammate thread) {
  if (bytes > pages_.size()) return nullptr;
  const size_t size = std::max(alignment, (bytes + alignment - 1) / alignment * alignment);
  const std::scoped_lock lock(mutex_);
  const auto fit = free_.lower_bound({size, 0});
  if (fit == free_.end() || used_ + size > limit_) return nullptr;

  const auto [found, offset] = *fit;
  free_.erase(fit);
  const auto block = blocks_.find(offset);
  block->second = {size, false};
  if (found > size) {
    blocks_.emplace_hint(std::next(block), offset + size, Block{found - size, true});
    free_.emplace(found - size, offset + size);
  }

  if (const size_t missing = pages_.missing_bytes(offset, offset + size); missing > 0) {
    shrink_to(limit_ - std::min(limit_, missing));
    const size_t needed = pages_.resident_bytes() + missing;
    if (needed > limit_ || !pages_.commit(offset, offset + size, limit_ - needed)) {
      make_free(block);
      return nullptr;
    }
  }
  used_ += size;
  end_of_use_ = std::max(end_of_use_, offset + size);
  peak_used_ =
      std::max<size_t>(peak_used_, team_.note(thread, static_cast<int64_t>(size), static_cast<int64_t>(used_)));
  peak_held_ = std::max(peak_held_, pages_.resident_bytes());
  ASAN_UNPOISON_MEMORY_REGION(pages_.base() + offset, bytes);
  ASAN_POISON_MEMORY_REGION(pages_.base() + offset + bytes, size - bytes);
  return pages_.base() + offset;
}

void Arena::free(void* block, Teammate thread) {
  const std::scoped_lock lock(mutex_);
  const auto found = blocks_.find(static_cast<std::byte*>(block) - pages_.base());
  used_ -= found->second.size;
  team_.note(thread, -static_cast<int64_t>(found->second.size), static_cast<int64_t>(used_));
  ASAN_POISON_MEMORY_REGION(block, found->second.size);
  make_free(found);
}

void Arena::make_free(Blocks::iterator block) {
  if (const auto next = std::next(block); next != blocks_.end() && next->second.is_free) {
    free_.erase({next->second.size, next->first});
    block->second.size += next->second.size;
    blocks_.erase(next);
  }
  if (block != blocks_.begin() && std::prev(block)->second.is_free) {
    const auto previous = std::prev(block);
    free_.erase({previous->second.size, previous->first});
    previous->second.size += block->second.size;
    blocks_.erase(block);
    block = previous;
  }
  block->second.is_free = true;
  free_.emplace(block->second.size, block->first);
}

// Small holes go first: they are the least likely to be used again soon.
void Arena::shrink_to(size_t resident_bytes) {
  for (auto hole = free_.lower_bound({pages_.page_bytes(), 0});
       hole != free_.end() && pages_.resident_bytes() > resident_bytes; ++hole) {
    pages_.release(hole->second, hole->second + hole->first, pages_.resident_bytes() - resident_bytes);
  }
}

void Arena::set_limit(std::optional<int64_t> bytes) {
  const std::scoped_lock lock(mutex_);
  limit_ = bytes ? static_cast<size_t>(*bytes) : SIZE_MAX;
  shrink_to(limit_);
}

std::optional<int64_t> Arena::limit() const {
  const std::scoped_lock lock(mutex_);
  return limit_ == SIZE_MAX ? std::nullopt : std::optional(static_cast<int64_t>(limit_));
}

void Arena::release_cached() {
  const std::scoped_lock lock(mutex_);
  shrink_to(0);
}

void Arena::renew_advice() {
  const std::scoped_lock lock(mutex_);
  pages_.renew_advice();
}

int64_t Arena::used() const {
  const std::scoped_lock lock(mutex_);
  return static_cast<int64_t>(used_);
}

int64_t Arena::held() const {
  const std::scoped_lock lock(mutex_);
  return static_cast<int64_t>(pages_.resident_bytes());
}

int64_t Arena::take_peak_used() {
  const std::scoped_lock lock(mutex_);
  return static_cast<int64_t>(std::exchange(peak_used_, used_));
}

int64_t Arena::take_peak_held() {
  const std::scoped_lock lock(mutex_);
  return static_cast<int64_t>(std::exchange(peak_held_, pages_.resident_bytes()));
}

}  // namespace graphfit
