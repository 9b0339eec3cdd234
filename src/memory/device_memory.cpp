#include "memory/device_memory.h"

#include <c10/util/Exception.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "core/fail.h"
#include "graphfit/core/bytes.h"
#include "memory/account.h"
#include "memory/arena.h"
#include "memory/gpu_memory.h"
#include "memory/host.h"

namespace graphfit {
namespace {

class ArenaMemory final : public DeviceMemory {
 public:
  explicit ArenaMemory(Arena& arena) : arena_(arena) {}

  std::string name() const override { return "cpu"; }
  Capacity capacity() const override { return host_memory().capacity; }
  std::vector<Holder> other_holders() const override { return host_holders(); }
  // Blocks end inside pages, and a little spare room saves trading pages with the system in every pack.
  Overhead overhead() const override { return {.fixed = 512 << 10, .share = 0.04}; }
  int64_t outside_bytes() const override { return 64 << 20; }

  int64_t used() const override { return arena_.used(); }
  int64_t held() const override { return arena_.held(); }
  int64_t take_peak_used() override { return arena_.take_peak_used(); }
  int64_t take_peak_held() override { return arena_.take_peak_held(); }
  void release_cached() override { arena_.release_cached(); }

 private:
  void set_limit(std::optional<int64_t> bytes) override { arena_.set_limit(bytes); }

  Arena& arena_;
};

}  // namespace

std::string describe_holders(std::vector<Holder> holders) {
  constexpr size_t most_named = 3;
  std::ranges::stable_sort(holders, std::greater{}, &Holder::bytes);
  holders.resize(std::min(holders.size(), most_named));
  std::vector<std::string> phrases;
  phrases.reserve(holders.size());
  for (const Holder& holder : holders) {
    phrases.push_back(fmt::format("process {} ({}) holds {}", holder.pid, holder.name,
                                  holder.bytes ? format_bytes(*holder.bytes) : "an unknown amount"));
  }
  return fmt::format("{}", fmt::join(phrases, ", "));
}

std::string describe_shortage(const DeviceMemory& memory) {
  const Capacity capacity = memory.capacity();
  const std::string holders = describe_holders(memory.other_holders());
  return fmt::format("{} has {} free of {}{}{}.", memory.name(), format_bytes(capacity.free),
                     format_bytes(capacity.total), holders.empty() ? "" : "; ", holders);
}

bool host_can_spare(int64_t bytes) {
  const DeviceMemory* host = memory_of(c10::kCPU);
  return host != nullptr && bytes < (host->available() - host->used()) / 2;
}

int64_t Overhead::needed_for(int64_t pack_bytes) const {
  return fixed + 1 + static_cast<int64_t>(std::ceil(static_cast<double>(pack_bytes) * (1 + share)));
}

int64_t Overhead::room_in(int64_t bytes) const {
  return static_cast<int64_t>(std::floor(static_cast<double>(bytes - fixed) / (1 + share)));
}

int64_t DeviceMemory::available() const { return std::max<int64_t>(0, capacity().free - outside_bytes()) + held(); }

MemoryCap::MemoryCap(DeviceMemory& memory, int64_t bytes) : memory_(memory), bytes_(bytes) {
  const std::scoped_lock lock(memory_.caps_mutex_);
  memory_.set_limit(memory_.caps_.empty() ? bytes : std::min(bytes, *memory_.caps_.begin()));
  memory_.caps_.insert(bytes);
}

MemoryCap::~MemoryCap() {
  const std::scoped_lock lock(memory_.caps_mutex_);
  memory_.caps_.erase(memory_.caps_.find(bytes_));
  try {
    memory_.set_limit(memory_.caps_.empty() ? std::nullopt : std::optional(*memory_.caps_.begin()));
  } catch (const std::exception& error) {  // a GPU that has failed must not hide the error that says why
    warn(fmt::format("the memory cap on {} could not be lifted: {}", memory_.name(), error.what()));
  }
}

DeviceMemory* memory_of(c10::Device device) {
  static std::mutex mutex;
  static std::map<int, std::unique_ptr<DeviceMemory>> memories;
  if (device.is_cpu() && installed_arena() == nullptr) return nullptr;
  const std::scoped_lock lock(mutex);
  std::unique_ptr<DeviceMemory>& memory = memories[device.is_cpu() ? -1 : std::max<int>(device.index(), 0)];
  if (memory) return &MemoryAccount::seen_now(*memory);
  if (device.is_cpu()) {
    memory = std::make_unique<ArenaMemory>(*installed_arena());
  } else {
    memory = std::make_unique<GpuMemory>(find_gpus().devices.at(std::max<int>(device.index(), 0)));
  }
  return &MemoryAccount::seen_now(*memory);
}

std::string identity_of(c10::Device device) {
  return device.is_cuda() ? find_gpus().devices.at(std::max<int>(device.index(), 0))->uuid() : device.str();
}

bool is_out_of_memory(const std::exception& error) {
  if (dynamic_cast<const c10::OutOfMemoryError*>(&error) != nullptr ||
      dynamic_cast<const std::bad_alloc*>(&error) != nullptr)
    return true;
  const auto* from_torch = dynamic_cast<const c10::Error*>(&error);
  if (from_torch == nullptr) return false;
  // The CUDA runtime, cuBLAS and LibTorch's own CPU allocator say so only in words, and TorchScript keeps only the
  // words.
  const std::string_view message = from_torch->what_without_backtrace();
  return std::ranges::any_of(
      std::array{"out of memory", "_ALLOC_FAILED", "can't allocate memory", "does not fit beside"},
      [&](const char* words) { return message.find(words) != std::string_view::npos; });
}

}  // namespace graphfit
