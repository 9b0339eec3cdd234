#include "memory/nvml.h"

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>

#include "memory/host.h"

namespace graphfit {
namespace {

// The layouts of nvmlMemory_t and nvmlProcessInfo_v2_t. The CUDA toolkit does not always ship their header.
struct NvmlMemory {
  uint64_t total;
  uint64_t free;
  uint64_t used;
};
struct NvmlProcess {
  uint32_t pid;
  uint64_t bytes;  // all ones if unknown
  uint32_t gpu_instance;
  uint32_t compute_instance;
};

}  // namespace

template <class... Arguments>
bool Nvml::call(const char* function, Arguments... arguments) const {
  void* symbol = library_ == nullptr ? nullptr : dlsym(library_, function);
  return symbol != nullptr && reinterpret_cast<int (*)(Arguments...)>(symbol)(arguments...) == 0;
}

Nvml::Nvml(const std::string& library)
    : library_(dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL)), is_started_(call("nvmlInit_v2")) {}

Nvml::~Nvml() {
  if (is_started_) call("nvmlShutdown");
  if (library_ != nullptr) dlclose(library_);
}

void* Nvml::card(const std::string& bus_id) const {
  void* handle = nullptr;
  return is_started_ && call("nvmlDeviceGetHandleByPciBusId_v2", bus_id.c_str(), &handle) ? handle : nullptr;
}

std::optional<Capacity> Nvml::capacity(const std::string& bus_id) const {
  NvmlMemory memory{};
  void* handle = card(bus_id);
  if (handle == nullptr || !call("nvmlDeviceGetMemoryInfo", handle, &memory)) return std::nullopt;
  return Capacity{static_cast<int64_t>(memory.total), static_cast<int64_t>(memory.free)};
}

std::vector<Holder> Nvml::other_holders(const std::string& bus_id) const {
  std::vector<Holder> holders;
  void* handle = card(bus_id);
  for (const char* list : {"nvmlDeviceGetComputeRunningProcesses_v2", "nvmlDeviceGetGraphicsRunningProcesses_v2"}) {
    std::vector<NvmlProcess> processes(1024);
    auto count = static_cast<unsigned>(processes.size());
    if (handle == nullptr || !call(list, handle, &count, processes.data())) continue;
    processes.resize(std::min<size_t>(count, processes.size()));
    for (const NvmlProcess& process : processes) {
      const int64_t pid = process.pid;
      if (pid == getpid() || std::ranges::count(holders, pid, &Holder::pid) > 0) continue;
      holders.push_back(
          {pid, process_name(pid),
           process.bytes == UINT64_MAX ? std::nullopt : std::optional(static_cast<int64_t>(process.bytes))});
    }
  }
  return holders;
}

}  // namespace graphfit
