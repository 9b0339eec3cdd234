#pragma once

#include <span>

#include "kernels/arguments.h"

// Sequences need nothing of each other, so a band of them goes through all its steps in time on one thread, with its
// gates in the cache between the product and the cell.
namespace graphfit::kernels::cpu {

/// In float32, with the layout of `graphfit::recurrence`.
struct Recurrence {
  static constexpr int64_t most_gates = 4096;  ///< in a row

  Cell cell = Cell::rnn;
  int64_t width = 0;
  std::span<const int64_t> rows_by_time;
  const float* start = nullptr;
  float* gates = nullptr;
  float* memory = nullptr;
  float* state = nullptr;
  bool gives_last = false;  ///< the output is each sequence's last state, and not every state
  bool rounds = false;      ///< as in `Product`

  /// The most sequences in a band.
  int64_t band() const;

  struct Forward {
    const float* inputs;
    const int64_t* input_rows;  ///< [tokens] Each token's row of `inputs`; null if it is its own.
    const float* weight;        ///< [width, gates * width]
    const float* bias;
    float* last_states;
  };
  struct Backward {
    const float* output_grad;
    const float* weight;  ///< [gates * width, width]
    float* input_grad;    ///< [tokens, gates * width]
    float* state_grad;    ///< [sequences, width] It ends as the gradient of `start`.
    float* memory_grad;   ///< the same
    float* weight_grad;   ///< It is added to, as is the next.
    float* bias_grad;
  };
};

/// Each takes the sequences [begin, end) on the calling thread, with 260 KiB of its stack, or 420 if it rounds.
void run(const Recurrence& args, const Recurrence::Forward& pass, int64_t begin, int64_t end);
void run(const Recurrence& args, const Recurrence::Backward& pass, int64_t begin, int64_t end);

}  // namespace graphfit::kernels::cpu
