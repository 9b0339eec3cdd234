#include "memory/spill.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <atomic>
#include <cstring>
#include <map>
#include <mutex>
#include <utility>

#include "core/fail.h"
#include "memory/arena.h"

namespace graphfit {
namespace {

/// The whole pages within a block.
struct SpilledPages {
  const Spill* owner;
  std::byte* start;
  int64_t bytes;
  int file;
  int64_t offset;

  /// Their content is lost.
  bool map_memory() const {
    return mmap(start, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0) !=
           MAP_FAILED;
  }
  bool read_back() const {
    for (int64_t done = 0, count = 0; done < bytes; done += count) {
      count = pread(file, start + done, bytes - done, offset + done);
      if (count <= 0) return false;
    }
    return true;
  }
  void free_disk() const { fallocate(file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, offset, bytes); }
};

std::mutex spilled_mutex;
std::map<void*, SpilledPages> spilled_blocks;
std::atomic<int64_t> spilled_count = 0;  // so that freeing takes no lock while it is 0
thread_local Spill* open_spill = nullptr;

/// Passing the limit would raise a signal.
bool may_a_file_have(size_t bytes) {
  rlimit allowed{};
  return getrlimit(RLIMIT_FSIZE, &allowed) == 0 && bytes <= allowed.rlim_cur;
}

}  // namespace

Spill::Spill(int file) : file_(file), outer_(std::exchange(open_spill, this)) {
  if (const Arena* arena = installed_arena()) used_before_ = arena->used();
}

Spill::~Spill() {
  try {
    settle();
  } catch (const std::exception& error) {
    warn(error.what());
  }
}

void Spill::offer(void* block, size_t bytes) {
  constexpr size_t least_block = size_t{64} << 10U;
  constexpr int64_t kept_in_memory = int64_t{32} << 20;
  constexpr int64_t most_blocks = 16384;  // each takes two of the 65,530 mappings that a process may have
  Spill* own = open_spill;
  if (own == nullptr || own->file_ < 0 || bytes < least_block || spilled_count >= most_blocks ||
      installed_arena()->used() - own->used_before_ <= kept_in_memory || !may_a_file_have(own->file_bytes_ + bytes))
    return;
  const size_t page = sysconf(_SC_PAGESIZE);
  void* start = block;
  std::align(page, 1, start, bytes);
  const SpilledPages pages{own, static_cast<std::byte*>(start), static_cast<int64_t>(bytes / page * page), own->file_,
                           own->file_bytes_};
  // A write to a mapping could not report a full disk.
  if (fallocate(pages.file, 0, pages.offset, pages.bytes) != 0) return pages.free_disk();
  if (mmap(start, pages.bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, pages.file, pages.offset) ==
      MAP_FAILED) {
    pages.map_memory();
    return pages.free_disk();
  }
  own->file_bytes_ += pages.bytes;
  const std::scoped_lock lock(spilled_mutex);
  spilled_blocks.emplace(block, pages);
  ++spilled_count;
}

void Spill::withdraw(void* block) {
  if (spilled_count == 0) return;
  const std::scoped_lock lock(spilled_mutex);
  const auto found = spilled_blocks.extract(block);
  if (found.empty()) return;
  --spilled_count;
  if (found.mapped().map_memory()) found.mapped().free_disk();
}

void Spill::settle() {
  if (std::exchange(is_settled_, true)) return;
  open_spill = outer_;
  if (file_bytes_ == 0) return;
  Arena& arena = *installed_arena();
  arena.release_cached();
  int error = 0;
  const std::scoped_lock lock(spilled_mutex);
  const auto is_own = [this](const auto& block) { return block.second.owner == this; };
  for (const auto& block : spilled_blocks) {
    if (is_own(block) && !block.second.map_memory()) error = errno;
  }
  arena.renew_advice();
  for (const auto& block : spilled_blocks) {
    if (!is_own(block) || error != 0) continue;
    if (!block.second.read_back()) error = errno != 0 ? errno : EIO;
    block.second.free_disk();
  }
  spilled_count -= static_cast<int64_t>(std::erase_if(spilled_blocks, is_own));
  if (error != 0)
    fail<Error>("a temporary file cannot be read back: {}. Set TMPDIR to another disk.", std::strerror(error));
}

}  // namespace graphfit
