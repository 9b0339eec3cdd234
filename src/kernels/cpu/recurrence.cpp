#include "kernels/cpu/recurrence.h"

#include "kernels/cpu/kernels.h"
#include "kernels/cpu/product.h"

namespace graphfit::kernels::cpu {
namespace {

constexpr int64_t band_floats = 12 * Recurrence::most_gates;

// Nothing writes to it.
std::array<float, Recurrence::most_gates> zero_row{};  // NOLINT(cppcoreguidelines-avoid-non-const-global-variables)

/// One band at one time.
class BandStep {
 public:
  /// `place` is that of the time's first token.
  BandStep(const Recurrence& args, int64_t first, int64_t end, int64_t time, int64_t place)
      : args_(&args), first_(first), end_(end), time_(time), place_(place) {}

  /// The sequences that are still going. They are none before the first time, and after the last.
  int64_t rows() const { return rows_at(time_); }
  int64_t token() const { return place_ + first_; }
  bool is_first() const { return time_ == 0; }
  BandStep later() const { return {*args_, first_, end_, time_ + 1, place_ + args_->rows_by_time[time_]}; }
  BandStep earlier() const {
    return {*args_, first_, end_, time_ - 1, time_ > 0 ? place_ - args_->rows_by_time[time_ - 1] : 0};
  }

  /// Null for a state of 0.
  const float* state_before() const {
    if (!is_first()) return args_->state + earlier().token() * args_->width;
    return args_->start == nullptr ? nullptr : args_->start + first_ * args_->width;
  }

  CellStep cell_of(int64_t row) const {
    const int64_t width = args_->width;
    const int64_t memory_width = args_->cell == Cell::rnn ? 0 : width;
    const float* before = state_before();
    return {.types = {},
            .cell = args_->cell,
            .gates = args_->gates + (token() + row) * gate_count(args_->cell) * width,
            .memory_before = is_first() ? zero_row.data() : args_->memory + (earlier().token() + row) * memory_width,
            .memory = args_->memory + (token() + row) * memory_width,
            // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): a cell only reads it
            .state_before = before == nullptr ? zero_row.data() : const_cast<float*>(before) + row * width,
            .state = args_->state + (token() + row) * width,
            .rows = 1,
            .width = width};
  }

  /// What the cell keeps of this time.
  void fetch(Lookahead& ahead) const {
    if (rows() == 0) return;
    const int64_t gates = gate_count(args_->cell) * args_->width;
    ahead.add(args_->gates + token() * gates, rows() * gates);
    if (args_->cell != Cell::rnn) ahead.add(args_->memory + token() * args_->width, rows() * args_->width);
    ahead.add(args_->state + token() * args_->width, rows() * args_->width);
  }

 private:
  int64_t rows_at(int64_t time) const {
    if (time < 0 || time >= std::ssize(args_->rows_by_time)) return 0;
    return std::max<int64_t>(std::min(args_->rows_by_time[time], end_) - first_, 0);
  }

  const Recurrence* args_;
  int64_t first_;
  int64_t end_;
  int64_t time_;
  int64_t place_;
};

void run_band(const Recurrence& args, const Recurrence::Forward& pass, int64_t first, int64_t end, Lookahead& ahead) {
  const int64_t width = args.width;
  const int64_t gates = gate_count(args.cell) * width;
  const auto input_of = [&](int64_t token) {
    return pass.inputs + (pass.input_rows == nullptr ? token : pass.input_rows[token]) * gates;
  };
  for (BandStep now(args, first, end, 0, 0); now.rows() > 0; now = now.later()) {
    const int64_t rows = now.rows();
    float* own_gates = args.gates + now.token() * gates;
    if (now.state_before() == nullptr) {
      for (int64_t row = 0; row < rows; ++row) std::copy_n(pass.bias, gates, own_gates + row * gates);
    } else {
      ahead.clear();
      for (int64_t row = 0; row < rows; ++row) ahead.add(input_of(now.token() + row), gates);
      (now.later().rows() > 0 ? now.later() : BandStep(args, end, 2 * end - first, 0, 0)).fetch(ahead);
      ahead.pace(rows * width * gates);
      Product product = Product::of_rows(now.state_before(), pass.weight, own_gates, rows, width, gates, args.rounds);
      product.bias = pass.bias;
      run(product, ahead);
    }
    for (int64_t row = 0; row < rows; ++row) {
      CellStep step = now.cell_of(row);
      step.input = const_cast<float*>(input_of(now.token() + row));  // NOLINT(cppcoreguidelines-pro-type-const-cast)
      run(step, 0, 1);
    }
    if (const int64_t going = now.later().rows(); args.gives_last)
      std::copy_n(args.state + (now.token() + going) * width, (rows - going) * width,
                  pass.last_states + (first + going) * width);
  }
}

void run_band(const Recurrence& args, const Recurrence::Backward& pass, int64_t first, int64_t end, Lookahead& ahead) {
  const int64_t width = args.width;
  const int64_t gates = gate_count(args.cell) * width;
  // A GRU's reset gate lies between W h and the candidate, so there the two shares of the gates differ in gradient.
  alignas(64) std::array<float, band_floats> product_grad;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  float* state_grad = pass.state_grad + first * width;
  float* memory_grad = pass.memory_grad + first * width;
  std::fill_n(memory_grad, (end - first) * width, 0.0F);
  // No step touches a sequence's row before its last token, so the gradient of that state can wait there.
  args.gives_last ? std::copy_n(pass.output_grad + first * width, (end - first) * width, state_grad)
                  : std::fill_n(state_grad, (end - first) * width, 0.0F);
  BandStep now(args, first, end, 0, 0);
  while (now.later().rows() > 0) now = now.later();
  for (; now.rows() > 0; now = now.earlier()) {
    const int64_t rows = now.rows();
    float* input_grad = pass.input_grad + now.token() * gates;
    for (int64_t row = 0; row < rows; ++row) {
      CellStep step = now.cell_of(row);
      // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast)
      step.output_grad =
          args.gives_last ? zero_row.data() : const_cast<float*>(pass.output_grad) + (now.token() + row) * width;
      step.state_grad = state_grad + row * width;
      step.memory_grad = memory_grad + row * width;
      step.input_grad = input_grad + row * gates;
      step.product_grad = &product_grad[row * gates];
      run(step, 0, 1);
    }
    const float* grad = args.cell == Cell::gru ? product_grad.data() : input_grad;
    if (now.state_before() == nullptr) {
      add_row_sums({grad, 1, gates}, gates, rows, pass.bias_grad);
      continue;
    }
    const BandStep next = now.earlier();
    ahead.clear();
    ahead.add(now.state_before(), rows * width);
    next.fetch(ahead);
    ahead.add(pass.input_grad + next.token() * gates, next.rows() * gates);
    if (!args.gives_last) ahead.add(pass.output_grad + next.token() * width, next.rows() * width);
    if (args.cell == Cell::lstm && next.earlier().rows() > 0)
      ahead.add(args.memory + next.earlier().token() * width, next.rows() * width);
    ahead.pace(2 * rows * width * gates);
    Product to_state = Product::of_rows(grad, pass.weight, state_grad, rows, gates, width, args.rounds);
    to_state.adds = true;
    run(to_state, ahead);
    run(Product::weight_gradient(grad, now.state_before(), pass.weight_grad, pass.bias_grad, rows, width, gates,
                                 args.rounds),
        ahead);
  }
}

template <class Pass>
void run_bands(const Recurrence& args, const Pass& pass, int64_t begin, int64_t end) {
  Lookahead ahead;
  const int64_t bands = (end - begin + args.band() - 1) / args.band();
  const int64_t rows = bands == 0 ? 0 : ((end - begin + bands - 1) / bands + 5) / 6 * 6;
  for (int64_t first = begin; first < end; first += rows)
    run_band(args, pass, first, std::min(first + rows, end), ahead);
}

}  // namespace

int64_t Recurrence::band() const { return std::min<int64_t>(band_floats / (gate_count(cell) * width) / 6 * 6, 126); }

void run(const Recurrence& args, const Recurrence::Forward& pass, int64_t begin, int64_t end) {
  run_bands(args, pass, begin, end);
}

void run(const Recurrence& args, const Recurrence::Backward& pass, int64_t begin, int64_t end) {
  run_bands(args, pass, begin, end);
}

}  // namespace graphfit::kernels::cpu
