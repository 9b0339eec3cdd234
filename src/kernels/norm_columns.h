#pragma once

// All of a norm's arithmetic that is done once for each column, in float64 and for both devices. As tensor ops it would
// be dozens of launches on a few hundred bytes.

#include <cmath>

#include "kernels/bfloat16.h"

namespace graphfit::kernels {

/// Ends the sums that an `Epilogue` has made by chunks, if it is given any, and does a task with them.
struct NormColumns {
  enum class Task {
    summarize,  ///< moments to `summary`
    /// Statistics to `folded`: those of the moments, else of `summary`, else the running ones.
    fold,
    gradients,  ///< gradient sums to `gradients`, and to `summary_grad` if that is given
    slopes,     ///< `summary_grad` to `folded`, such that x's gradient is (x + offset) * scale + last
  };
  /// The rows of `folded`. After a fold, the last is the inverse deviation.
  enum Folded : uint8_t { offset, scale, last, folded_parts };
  /// The rows of `gradients`. The last two are `Epilogue::corrections`.
  enum Gradient : uint8_t { of_bias, of_weight, of_shift, mean_correction, slope_correction, gradient_parts };

  Types types;
  Task task = Task::summarize;
  const void* chunk_sums = nullptr;  ///< [chunks, 2, width]
  const void* x = nullptr;  ///< [rows, width] Given with moments, each of which is about its chunk's first row.
  int64_t rows = 0;
  int64_t width = 0;
  double* summary = nullptr;  ///< [3, width] The count, the sum and the sum of squares.
  double* summary_grad = nullptr;
  const void* bias = nullptr;  ///< [width], as are the next three
  const void* weight = nullptr;
  void* running_mean = nullptr;
  void* running_var = nullptr;
  double momentum = 0;  ///< with which a fold moves the running statistics
  double eps = 0;
  bool has_measured = false;  ///< for gradients: the statistics were x's own
  void* folded = nullptr;
  void* gradients = nullptr;

  GRAPHFIT_HOST_DEVICE int64_t chunks() const {
    return chunk_sums == nullptr ? 0 : (rows + Epilogue::chunk_rows - 1) / Epilogue::chunk_rows;
  }
};

template <class Visit>
void visit_arrays(NormColumns& args, const Visit& visit) {
  const int64_t row = args.types.reals(args.width);
  visit(args.chunk_sums, 2 * args.chunks() * row);
  visit(args.x, args.types.features(args.chunks() * args.width));
  for (double** sums : {&args.summary, &args.summary_grad}) visit(*sums, 24 * args.width);
  for (const void** vector : {&args.bias, &args.weight}) visit(*vector, row);
  for (void** vector : {&args.running_mean, &args.running_var}) visit(*vector, row);
  visit(args.folded, NormColumns::folded_parts * row);
  visit(args.gradients, NormColumns::gradient_parts * row);
}

struct ColumnSums {
  double first = 0;
  double second = 0;

  GRAPHFIT_INLINE void add(const ColumnSums& other) {
    first += other.first;
    second += other.second;
  }
};

template <class Real>
class NormColumn {
 public:
  GRAPHFIT_INLINE NormColumn(const NormColumns& args, int64_t column) : args_(args), column_(column) {}

  /// Moments come out about the first row of all, so that they add up and a large mean cannot cancel the variance.
  GRAPHFIT_INLINE ColumnSums of_chunk(int64_t chunk) const {
    const ColumnSums sums{read(args_.chunk_sums, 2 * chunk), read(args_.chunk_sums, 2 * chunk + 1)};
    if (args_.x == nullptr) return sums;
    const int64_t first = chunk * Epilogue::chunk_rows;
    const auto rows =
        static_cast<double>(args_.rows - first < Epilogue::chunk_rows ? args_.rows - first : +Epilogue::chunk_rows);
    const double step = feature(first) - feature(0);
    return {sums.first + rows * step, sums.second + (2 * sums.first + rows * step) * step};
  }

  GRAPHFIT_INLINE void finish(const ColumnSums& sums) const {
    if (args_.task == NormColumns::Task::gradients) return write_gradients(sums);
    const Moments moments =
        args_.x != nullptr ? about(feature(0), static_cast<double>(args_.rows), sums) : summarized();
    if (args_.task == NormColumns::Task::fold) return fold(moments);
    if (args_.task == NormColumns::Task::slopes) return write_slopes(moments);
    args_.summary[at(0)] = moments.count;
    args_.summary[at(1)] = moments.count * moments.mean;
    args_.summary[at(2)] = moments.count * (moments.variance + moments.mean * moments.mean);
  }

 private:
  struct Moments {
    double count = 0;
    double mean = 0;
    double variance = 0;
  };

  GRAPHFIT_INLINE int64_t at(int64_t row) const { return row * args_.width + column_; }
  GRAPHFIT_INLINE double read(const void* table, int64_t row, double otherwise = 0) const {
    return table == nullptr ? otherwise : static_cast<const Real*>(table)[at(row)];
  }
  GRAPHFIT_INLINE double feature(int64_t row) const {
    return args_.types.bfloat16 ? widen(static_cast<const Bfloat16*>(args_.x)[at(row)]) : read(args_.x, row);
  }
  GRAPHFIT_INLINE void write(void* table, int64_t row, double value) const {
    static_cast<Real*>(table)[at(row)] = static_cast<Real>(value);
  }

  static GRAPHFIT_INLINE Moments about(double origin, double count, const ColumnSums& sums) {
    if (count == 0) return {};
    const double mean = sums.first / count;
    const double variance = sums.second / count - mean * mean;
    return {count, origin + mean, variance < 0 ? 0 : variance};
  }

  GRAPHFIT_INLINE Moments summarized() const {
    if (args_.summary == nullptr || args_.task == NormColumns::Task::summarize) return {};
    return about(0, args_.summary[at(0)], {args_.summary[at(1)], args_.summary[at(2)]});
  }

  /// Fewer than two rows have no variance, so the running statistics serve.
  GRAPHFIT_INLINE void fold(Moments moments) const {
    const double bias = read(args_.bias, 0);
    const double mean = read(args_.running_mean, 0);
    const double variance = read(args_.running_var, 0);
    if (moments.count < 2) {
      moments = {0, mean - bias, variance};
    } else if (args_.momentum != 0) {
      const double unbiased = moments.variance * moments.count / (moments.count - 1);
      write(args_.running_mean, 0, mean + args_.momentum * (moments.mean + bias - mean));
      write(args_.running_var, 0, variance + args_.momentum * (unbiased - variance));
    }
    if (args_.folded == nullptr) return;
    const double inverse_deviation = 1 / std::sqrt(moments.variance + args_.eps);
    write(args_.folded, NormColumns::offset, -moments.mean);
    write(args_.folded, NormColumns::scale, read(args_.weight, 0, 1) * inverse_deviation);
    write(args_.folded, NormColumns::last, inverse_deviation);
  }

  /// The sums are those of z's gradient, and of that times x + offset.
  GRAPHFIT_INLINE void write_gradients(const ColumnSums& sums) const {
    const double inverse_deviation = read(args_.folded, NormColumns::last, 1);
    const double scale = read(args_.folded, NormColumns::scale, read(args_.weight, 0, 1));
    const double along = sums.second * inverse_deviation * inverse_deviation;
    const double share = args_.has_measured ? 1 / static_cast<double>(args_.rows) : 0;
    write(args_.gradients, NormColumns::of_bias, args_.has_measured ? 0 : sums.first * scale);
    write(args_.gradients, NormColumns::of_weight, sums.second * inverse_deviation);
    write(args_.gradients, NormColumns::of_shift, sums.first);
    write(args_.gradients, NormColumns::mean_correction, args_.has_measured ? sums.first * share : 0);
    write(args_.gradients, NormColumns::slope_correction, args_.has_measured ? along * share : 0);
    if (args_.summary_grad == nullptr) return;
    const Moments moments = summarized();
    const double of_variance = -scale * along / 2;
    const double of_mean = -scale * sums.first - 2 * moments.mean * of_variance;
    args_.summary_grad[at(0)] = 0;
    args_.summary_grad[at(1)] = moments.count < 2 ? 0 : of_mean / moments.count;
    args_.summary_grad[at(2)] = moments.count < 2 ? 0 : of_variance / moments.count;
  }

  /// The gradient is g1 + 2 g2 x, whose terms would cancel in float32 unless it is taken about the mean.
  GRAPHFIT_INLINE void write_slopes(const Moments& moments) const {
    const double centre = static_cast<Real>(moments.mean);
    const double slope = 2 * args_.summary_grad[at(2)];
    write(args_.folded, NormColumns::offset, -centre);
    write(args_.folded, NormColumns::scale, slope);
    write(args_.folded, NormColumns::last, args_.summary_grad[at(1)] + slope * centre);
  }

  const NormColumns& args_;
  int64_t column_;
};

}  // namespace graphfit::kernels
