// Stands in for NVIDIA's management library: one card of 22 GiB, of which process 1 holds 21.

#include <unistd.h>

#include <cstdint>
#include <string_view>

namespace {

struct Process {
  unsigned pid;
  uint64_t bytes;
  unsigned gpu_instance;
  unsigned compute_instance;
};

constexpr uint64_t gib = uint64_t{1} << 30;
int card;

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the library's names
extern "C" {

int nvmlInit_v2() { return 0; }
int nvmlShutdown() { return 0; }

int nvmlDeviceGetHandleByPciBusId_v2(const char* bus_id, void** handle) {
  *handle = &card;
  return std::string_view(bus_id) == "0000:01:00.0" ? 0 : 6;
}

int nvmlDeviceGetMemoryInfo(void* /*handle*/, uint64_t* total_free_used) {
  total_free_used[0] = 22 * gib;
  total_free_used[1] = gib;
  total_free_used[2] = 21 * gib;
  return 0;
}

int nvmlDeviceGetComputeRunningProcesses_v2(void* /*handle*/, unsigned* count, Process* processes) {
  *count = 3;
  processes[0] = {static_cast<unsigned>(getpid()), 1, 0, 0};
  processes[1] = {1, 21 * gib, 0, 0};
  processes[2] = {999'999'999, UINT64_MAX, 0, 0};
  return 0;
}
}
// NOLINTEND(readability-identifier-naming)
