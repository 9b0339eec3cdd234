// Takes the place of the CPU kernels at link time, so that the ops, their autograd and their tests all run unchanged on
// the CUDA source. The backends that the tests walk are then the emulator's orders.

#include "emulation/emulator.h"

#include <algorithm>
#include <deque>

#include "kernels/cpu/kernels.h"
#include "kernels/cuda/all_kernels.cuh"

namespace graphfit::kernels::cpu {
namespace {

emulator::Order chosen_order = emulator::Order::forward;

class EmulatedDevice {
 public:
  void* workspace(size_t bytes) {
    std::vector<std::byte>& buffer = workspaces_.emplace_back(bytes);
    emulator::poison(buffer.data(), bytes);
    return buffer.data();
  }

  template <class... Arguments>
  void launch(void (*kernel)(Arguments...), const cuda::Geometry& geometry, Arguments... arguments) const {
    emulator::launch(geometry.grid, geometry.block, geometry.shared_bytes, chosen_order, [&] { kernel(arguments...); });
  }

 private:
  std::deque<std::vector<std::byte>> workspaces_;
};

void poison_reals(Types types, void* data, int64_t elements) {
  emulator::poison(data, elements * (types.float64 ? sizeof(double) : sizeof(float)));
}

/// Rows may be shared out in parts; the one that starts at 0 does them all.
template <class Args>
void emulate(const Args& args, int64_t begin, int64_t end, void* output, int64_t elements) {
  if (begin > 0 || end == 0) return;
  poison_reals(args.types, output, elements);
  EmulatedDevice device;
  cuda::launch_on(args, device);
}

}  // namespace

void run(const Spmm& args, int64_t begin, int64_t end) {
  emulate(args, begin, end, args.y, args.pattern.rows * args.width);
}
void run(const EntryDots& args, int64_t begin, int64_t end) {
  emulate(args, begin, end, args.dots, args.pattern.entries);
}
void run(const Extreme& args, int64_t begin, int64_t end) {
  if (begin == 0 && end > 0)
    emulator::poison(args.winner, args.pattern.rows * args.width * (args.types.index64 ? 8 : 4));
  emulate(args, begin, end, args.y, args.pattern.rows * args.width);
}
void run(const ExtremeGradient& args, int64_t begin, int64_t end) {
  emulate(args, begin, end, args.x_grad, args.transposed.rows * args.width);
}
void run(const EdgeTerms& args, int64_t begin, int64_t end) {
  const int64_t rows = args.output == EdgeOutput::row_sum ? args.pattern.rows : args.pattern.entries;
  emulate(args, begin, end, args.y, rows * (args.output == EdgeOutput::head_sum ? args.heads : args.width));
}
void run(const SoftmaxStatistics& args, int64_t begin, int64_t end) {
  if (begin == 0 && end > 0) poison_reals(args.types, args.largest, args.pattern.rows * args.width);
  emulate(args, begin, end, args.inverse_sum, args.pattern.rows * args.width);
}
void run(const Epilogue& args, int64_t begin, int64_t end) {
  const bool measures = args.pass == EpiloguePass::forward && args.row_statistics != nullptr;
  if (measures && begin == 0 && end > 0) poison_reals(args.types, args.row_statistics, 2 * args.rows);
  emulate(args, begin, end, args.y, args.tasks() * args.width * (args.sums_columns() ? 2 : 1));
}
void run(const Dropout& args, int64_t begin, int64_t end) { emulate(args, begin, end, args.y, args.rows * args.width); }

void run(const CellStep& args, int64_t begin, int64_t end) {
  const bool is_backward = args.input_grad != nullptr;
  emulate(args, begin, end, is_backward ? args.input_grad : args.state,
          args.rows * args.width * (is_backward ? gate_count(args.cell) : 1));
}

std::vector<std::string> simd_targets() { return {"emulated_forward", "emulated_backward", "emulated_shuffled"}; }

void use_simd_target(const std::string& name) {
  const std::vector<std::string> names = simd_targets();
  chosen_order = static_cast<emulator::Order>(name.empty() ? 0 : std::ranges::find(names, name) - names.begin());
}

}  // namespace graphfit::kernels::cpu
