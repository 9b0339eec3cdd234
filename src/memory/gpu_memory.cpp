#include "memory/gpu_memory.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/fail.h"

namespace graphfit {

GpuMemory::GpuMemory(std::shared_ptr<Gpu> gpu) : gpu_(std::move(gpu)) {
  if (gpu_->capacity().free == 0) {
    fail<DoesNotFit>("{}\nFree the card, or set device to another one or to cpu.", describe_shortage(*this));
  }
  gpu_->start_allocator();
}

Gpu::Statistics GpuMemory::collect_peaks() {
  const Gpu::Statistics now = gpu_->statistics();
  peak_used_ = std::max(peak_used_, now.peak_allocated);
  peak_held_ = std::max(peak_held_, now.peak_reserved);
  gpu_->reset_peaks();
  return now;
}

int64_t GpuMemory::take_peak_used() {
  const int64_t now = collect_peaks().allocated;
  return std::exchange(peak_used_, now);
}

int64_t GpuMemory::take_peak_held() {
  const int64_t now = collect_peaks().reserved;
  return std::exchange(peak_held_, now);
}

void GpuMemory::set_limit(std::optional<int64_t> bytes) {
  if (!bytes) return gpu_->set_memory_fraction(1);
  // The allocator truncates fraction * total, so rounding down keeps its cap within ours, and below 1.
  // It also checks the cap before it rounds a request up to whole pages, so the cap stays one page short.
  const double fraction =
      static_cast<double>(std::max<int64_t>(*bytes - page_bytes, 0)) / static_cast<double>(gpu_->capacity().total);
  gpu_->set_memory_fraction(std::nextafter(std::min(fraction, 1.0), 0.0));
  if (held() > *bytes) gpu_->empty_cache();
}

}  // namespace graphfit
