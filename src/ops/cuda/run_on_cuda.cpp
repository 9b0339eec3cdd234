#include <ATen/ATen.h>
#include <ATen/cuda/CUDAContextLight.h>
#include <ATen/cuda/CUDAEvent.h>
#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/CUDAStream.h>

#include <bit>
#include <deque>
#include <map>
#include <mutex>

#include "kernels/cuda/kernels.h"
#include "ops/device_switch.h"
#include "ops/race.h"

namespace graphfit {
namespace {

/// Runs our kernel or cuSPARSE, whichever has been faster on work of about this shape. The timings come from events
/// that are read on later calls, so the host never waits.
class FasterOfTwo {
 public:
  template <class Args>
  void run(const Args& args, const std::array<std::function<void()>, 2>& ways) {
    const auto magnitude = [](int64_t count) { return static_cast<int>(std::bit_width(static_cast<uint64_t>(count))); };
    const kernels::Pattern& pattern = args.pattern;
    bool is_weighted = false;
    if constexpr (requires { args.weight; }) is_weighted = args.weight != nullptr;
    const std::scoped_lock lock(mutex_);
    if (always_cusparse) return ways[1]();
    for (; !timings_.empty() && timings_.front().end.query(); timings_.pop_front()) {
      const Timing& timing = timings_.front();
      timing.race->record(timing.way, timing.start.elapsed_time(timing.end) / timing.entries);
    }
    Race& race = races_[{c10::cuda::current_device(), std::is_same_v<Args, kernels::Spmm>, args.types.float64,
                         args.width, magnitude(pattern.entries), magnitude(pattern.entries / pattern.rows),
                         pattern.descriptors->is_transposed, is_weighted}];
    const int way = race.next();
    if (race.is_decided()) return ways.at(way)();
    Timing timing{&race, way, static_cast<double>(pattern.entries)};
    timing.start.record();
    ways.at(way)();
    timing.end.record();
    timings_.push_back(std::move(timing));
  }

 private:
  struct Timing {
    Race* race;
    int way;
    double entries;
    at::cuda::CUDAEvent start{cudaEventDefault};
    at::cuda::CUDAEvent end{cudaEventDefault};
  };

  std::mutex mutex_;  // it also guards the descriptors that graphs keep
  std::map<std::array<int64_t, 8>, Race> races_;
  std::deque<Timing> timings_;
};

FasterOfTwo& faster_of_two() {
  static auto* chooser = new FasterOfTwo;  // its events must not be destroyed after the CUDA runtime
  return *chooser;
}

}  // namespace

template <class Args>
void run_on_cuda(const Args& args, const Tensor& output) {
  const c10::cuda::CUDAGuard on_device(output.device());
  // Workspaces are tensors, so the caching allocator orders their reuse on the stream and the budget sees them.
  std::vector<Tensor> workspaces;
  const kernels::cuda::Allocate allocate = [&](size_t bytes) {
    return workspaces.emplace_back(at::empty({static_cast<int64_t>(bytes)}, output.options().dtype(at::kByte)))
        .data_ptr();
  };
  const auto ours = [&] { kernels::cuda::launch(args, c10::cuda::getCurrentCUDAStream(), allocate); };
  if constexpr (requires { kernels::cuda::suits_cusparse(args); }) {
    const auto theirs = [&] {
      Args filled = args;
      if constexpr (std::is_same_v<Args, kernels::Spmm>) {
        if (args.weight == nullptr) filled.weight = args.pattern.descriptors->ones;
      } else {
        output.zero_();  // cuSPARSE adds to 0 times what is there, which may be NaN
      }
      ++cusparse_calls;
      kernels::cuda::run_cusparse(filled, at::cuda::getCurrentCUDASparseHandle(), allocate);
    };
    if (kernels::cuda::suits_cusparse(args)) return faster_of_two().run(args, {ours, theirs});
  }
  ours();
}

#define GRAPHFIT_INSTANTIATE(Args) template void run_on_cuda(const Args&, const Tensor&);
GRAPHFIT_FOR_EACH_KERNEL(GRAPHFIT_INSTANTIATE)
#undef GRAPHFIT_INSTANTIATE

}  // namespace graphfit
