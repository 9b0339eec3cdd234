// The arena as LibTorch's CPU allocator.

#include <c10/core/CPUAllocator.h>
#include <omp.h>
#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

#include <atomic>

#include "core/fail.h"
#include "graphfit/core/bytes.h"
#include "graphfit/memory/arena.h"
#include "memory/arena.h"
#include "memory/spill.h"

namespace graphfit {
namespace {

std::atomic<Arena*> process_arena = nullptr;

/// Far more addresses than memory, so that fragmentation never runs out of them; under `ulimit -v`, half of that.
size_t address_bytes() {
  const size_t memory = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  rlimit allowed{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_AS, &allowed);
  return std::min<size_t>(8 * memory, allowed.rlim_cur / 2);
}

Teammate own_place() { return omp_in_parallel() != 0 ? Teammate(omp_get_thread_num()) : std::nullopt; }

class ArenaAllocator final : public c10::Allocator {
 public:
  c10::DataPtr allocate(size_t bytes) override {
    Arena& arena = *process_arena;
    void* block = bytes == 0 ? nullptr : arena.allocate(bytes, own_place());
    if (bytes > 0 && block == nullptr) {
      const auto limit = arena.limit();
      throw c10::OutOfMemoryError(
          fmt::format("a tensor of {} does not fit beside the {} in use{}.", format_bytes(static_cast<int64_t>(bytes)),
                      format_bytes(arena.used()), limit ? ", under a memory budget of " + format_bytes(*limit) : ""),
          nullptr);
    }
    Spill::offer(block, bytes);
    // oneDNN allocates through the raw interface, which needs the context to be the data pointer.
    return {block, block, &free_block, c10::Device(c10::kCPU)};
  }
  c10::DeleterFnPtr raw_deleter() const override { return &free_block; }
  void copy_data(void* destination, const void* source, size_t bytes) const override {
    default_copy_data(destination, source, bytes);
  }

 private:
  static void free_block(void* block) {
    if (block == nullptr) return;
    Spill::withdraw(block);
    process_arena.load()->free(block, own_place());
  }
};

}  // namespace

void install_arena() {
  static std::once_flag once;
  std::call_once(once, [] {
    // Neither is ever destroyed, since static tensors may be freed at any point of the exit.
    process_arena = new Arena(address_bytes());
    c10::SetCPUAllocator(new ArenaAllocator, /*priority=*/1);
    const auto unlock = [] { installed_arena()->unlock(); };
    pthread_atfork([] { installed_arena()->lock(); }, unlock, unlock);
  });
}

Arena* installed_arena() { return process_arena; }

}  // namespace graphfit
