#pragma once

// What the CPU and CUDA kernels take. Pointers are untyped so that callers need no templates; each kernel restores
// the types with `visit_types`. All dense data is row-major and contiguous.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>

#ifdef __CUDACC__
#define GRAPHFIT_HOST_DEVICE __host__ __device__
#define GRAPHFIT_UNROLL _Pragma("unroll")
#else
#define GRAPHFIT_HOST_DEVICE
#define GRAPHFIT_UNROLL _Pragma("GCC unroll 16")
#endif
/// For arithmetic that has to end up inside a vectorised loop.
#define GRAPHFIT_INLINE GRAPHFIT_HOST_DEVICE inline __attribute__((always_inline))

namespace graphfit::kernels {

struct Types {
  bool float64 = false;  ///< otherwise float32
  bool index64 = false;  ///< otherwise int32
  /// The rows of features are stored so, and all else is float32. Only `Spmm`, `Epilogue` and `NormColumns` know it.
  bool bfloat16 = false;

  /// The bytes of that many.
  int64_t reals(int64_t count) const { return count * (float64 ? 8 : 4); }
  int64_t features(int64_t count) const { return bfloat16 ? count * 2 : reals(count); }
  int64_t indices(int64_t count) const { return count * (index64 ? 8 : 4); }
};

/// Calls `body(Real{}, Index{})`.
template <class Body>
void visit_types(Types types, const Body& body) {
  if (types.float64) {
    types.index64 ? body(double{}, int64_t{}) : body(double{}, int32_t{});
  } else {
    types.index64 ? body(float{}, int64_t{}) : body(float{}, int32_t{});
  }
}

/// Returns device memory that stays valid for the work that is queued on the stream during this call.
using Allocate = std::function<void*(size_t bytes)>;

/// A kernel whose items need nothing of each other, so that the one function serves a thread of a GPU and a loop.
template <class Args>
concept ItemKernel = requires(const Args& args) { args.template run<float, int32_t>(args.items()); };

template <ItemKernel Args>
void run_items(const Args& args) {
  visit_types(args.types, [&]<class Real, class Index>(Real, Index) {
    for (int64_t item = 0; item < args.items(); ++item) args.template run<Real, Index>(item);
  });
}

/// How many of 0 to before `count` it `holds` for, which are the first ones.
template <class Holds>
GRAPHFIT_HOST_DEVICE int64_t count_while(int64_t count, const Holds& holds) {
  int64_t low = 0;
  while (low < count) {
    const int64_t middle = low + (count - low) / 2;
    if (holds(middle)) {
      low = middle + 1;
    } else {
      count = middle;
    }
  }
  return low;
}

/// What cuSPARSE needs for one pattern and one real type. It lives on the host, with the pattern's graph.
struct Descriptors {
  bool is_transposed = false;
  const void* ones = nullptr;  ///< [entries] on the device
  std::shared_ptr<void> matrix{};
};

/// Where a CSR matrix has entries. A null array stands for 0, 1, 2, ..., which makes a gather (one entry a row) and a
/// segment reduction (consecutive columns) cases of the same product.
struct Pattern {
  const void* offsets = nullptr;  ///< [rows + 1]
  const void* columns = nullptr;  ///< [entries]
  const void* ids = nullptr;      ///< [entries]; a transpose names each entry by its place in the original
  int64_t rows = 0;
  int64_t entries = 0;
  int64_t column_count = 0;
  int64_t longest_row = INT64_MAX;     ///< or any bound on it, which may spare a GPU its care for hubs
  Descriptors* descriptors = nullptr;  ///< set where cuSPARSE may be used

  bool may_have_row_above(int64_t length) const {
    return offsets != nullptr && entries > length && longest_row > length;
  }
};

template <class Index>
class TypedPattern {
 public:
  GRAPHFIT_HOST_DEVICE explicit TypedPattern(const Pattern& pattern)
      : offsets_(static_cast<const Index*>(pattern.offsets)),
        columns_(static_cast<const Index*>(pattern.columns)),
        ids_(static_cast<const Index*>(pattern.ids)),
        rows_(pattern.rows) {}

  GRAPHFIT_HOST_DEVICE int64_t start(int64_t row) const { return offsets_ == nullptr ? row : offsets_[row]; }
  GRAPHFIT_HOST_DEVICE int64_t column(int64_t entry) const { return columns_ == nullptr ? entry : columns_[entry]; }
  GRAPHFIT_HOST_DEVICE int64_t id(int64_t entry) const { return ids_ == nullptr ? entry : ids_[entry]; }
  GRAPHFIT_HOST_DEVICE int64_t row_of(int64_t entry) const {
    return offsets_ == nullptr ? entry : count_while(rows_, [&](int64_t row) { return offsets_[row] <= entry; }) - 1;
  }

 private:
  const Index* offsets_;
  const Index* columns_;
  const Index* ids_;
  int64_t rows_;
};

/// The element of an optional array of factors.
template <class Real>
GRAPHFIT_HOST_DEVICE Real factor(const void* factors, int64_t index) {
  return factors == nullptr ? Real{1} : static_cast<const Real*>(factors)[index];
}

/// y[i] = row_scale[i] * sum over entries e = (i, j) of weight[e] * column_scale[j] * x[j]  +  diagonal[i] * x[i].
/// Scaling by node lets mean and GCN aggregation run without a weight for each edge.
struct Spmm {
  Types types;
  Pattern pattern;
  const void* weight = nullptr;
  const void* row_scale = nullptr;
  const void* column_scale = nullptr;
  const void* diagonal = nullptr;  ///< [diagonal_size]
  int64_t diagonal_size = 0;
  const void* x = nullptr;  ///< [column_count, width]
  void* y = nullptr;        ///< [rows, width]
  int64_t width = 0;
};

/// dots[e] = row_scale[i] * column_scale[j] * <left[i], right[j]> for each entry e = (i, j).
struct EntryDots {
  Types types;
  Pattern pattern;
  const void* row_scale = nullptr;
  const void* column_scale = nullptr;
  const void* left = nullptr;
  const void* right = nullptr;
  void* dots = nullptr;
  int64_t width = 0;
};

/// y[i, c] = the largest or smallest x[j, c] over the entries (i, j), and winner[i, c] the id of the first entry that
/// has it. An empty row gives 0 and -1.
struct Extreme {
  Types types;
  Pattern pattern;
  bool smallest = false;
  const void* x = nullptr;
  void* y = nullptr;
  void* winner = nullptr;  ///< of the index type
  int64_t width = 0;
};

/// Whether `value` replaces `best` in an `Extreme`. The first NaN wins, so that it is not hidden.
template <class Real>
GRAPHFIT_HOST_DEVICE bool beats(Real value, Real best, bool smallest) {
  // NOLINTNEXTLINE(misc-redundant-expression): false for NaN, on the host and the device
  return best == best && !(smallest ? value >= best : value <= best);
}

/// x_grad[j, c] = sum of y_grad[i, c] over the entries (j, i) of the transposed pattern that won [i, c].
struct ExtremeGradient {
  Types types;
  Pattern transposed;
  const void* winner = nullptr;
  const void* y_grad = nullptr;
  void* x_grad = nullptr;
  int64_t width = 0;
};

/// edge_formulas.h defines each.
enum class EdgeFormula {
  weighted_message,
  weighted_targets,
  target_times_message,
  ends_times_edge,
  relu_message,
  relu_gradient,
  gated_ends,
  gate_gradient,
  squared_deviation,
  deviation_gradient,
  leaky_sum,
  leaky_gradient,
  softmax,
  softmax_gradient,
};
inline constexpr int edge_formula_count = static_cast<int>(EdgeFormula::softmax_gradient) + 1;

enum class EdgeOutput {
  row_sum,    ///< [rows, width]
  each_edge,  ///< [edges, width]
  head_sum,   ///< [edges, heads]
};

/// A formula for each edge and feature. Any operand may be null, which stands for zeros.
struct EdgeTerms {
  Types types;
  Pattern pattern;
  bool rows_are_sources = false;
  EdgeFormula formula = EdgeFormula::weighted_message;
  EdgeOutput output = EdgeOutput::row_sum;
  const void* target = nullptr;         ///< [targets, width]
  const void* second_target = nullptr;  ///< [targets, width]
  const void* source = nullptr;         ///< [sources, width]
  const void* edge = nullptr;           ///< [edges, width]
  const void* weight = nullptr;         ///< [edges, heads]
  const void* second_weight = nullptr;  ///< [edges, heads]
  const void* channel = nullptr;        ///< [width]
  double slope = 0;
  void* y = nullptr;
  int64_t width = 0;
  int64_t heads = 1;  ///< divides the width
};

/// In one pass over each row's scores [entries, width]: the largest, and 1 / sum of e^(score - largest), or 0 for no
/// sum.
struct SoftmaxStatistics {
  Types types;
  Pattern pattern;
  const void* scores = nullptr;
  void* largest = nullptr;
  void* inverse_sum = nullptr;
  int64_t width = 0;
};

enum class EpiloguePass {
  forward,         ///< [rows, width]
  moments,         ///< [chunks, 2, width] The sums of x less its chunk's first row, and of their squares.
  gradient_sums,   ///< [chunks, 2, width] The sums of z's gradient, and of that times n.
  input_gradient,  ///< [rows, width]
};

/// dropout(relu(z)) with z = n * scale + shift, where n is x + offset, normalised over its row if `row_statistics` is
/// given.
struct Epilogue {
  static constexpr int64_t chunk_rows = 128;

  Types types;
  EpiloguePass pass = EpiloguePass::forward;
  const void* x = nullptr;
  const void* grad = nullptr;
  const void* offset = nullptr;  ///< [width], as are scale and shift; each is optional
  const void* scale = nullptr;
  const void* shift = nullptr;
  /// [2, width] Without `row_statistics`, x's gradient is scale * (z's gradient - corrections[0] - n * corrections[1]).
  const void* corrections = nullptr;
  void* row_statistics = nullptr;  ///< [rows, 2] Mean and inverse deviation, which the forward pass writes.
  double eps = 0;
  bool relu = false;
  const int64_t* row_keys = nullptr;
  uint64_t key = 0;
  uint32_t threshold = 0;
  double kept_scale = 1;
  void* y = nullptr;
  int64_t rows = 0;
  int64_t width = 0;
  double inverse_width = 0;

  GRAPHFIT_HOST_DEVICE bool sums_columns() const {
    return pass == EpiloguePass::moments || pass == EpiloguePass::gradient_sums;
  }
  /// The rows of the output.
  GRAPHFIT_HOST_DEVICE int64_t tasks() const { return sums_columns() ? (rows + chunk_rows - 1) / chunk_rows : rows; }
};

struct NormColumns;

/// y[i, c] = x[i, c] * scale where `dropout_bits` is at least `threshold`, and 0 elsewhere.
struct Dropout {
  Types types;
  const int64_t* row_keys = nullptr;  ///< [rows]
  uint64_t key = 0;
  uint32_t threshold = 0;
  double scale = 1;
  const void* x = nullptr;
  void* y = nullptr;
  int64_t rows = 0;
  int64_t width = 0;
};

/// As PyTorch defines them. The plain one uses tanh.
enum class Cell { rnn, gru, lstm };
GRAPHFIT_HOST_DEVICE constexpr int64_t gate_count(Cell cell) {
  return cell == Cell::rnn ? 1 : cell == Cell::gru ? 3 : 4;
}

/// All of a recurrent step but its products. Each array is [rows, width], or as wide as the gates. It runs backward if
/// `input_grad` is given.
struct CellStep {
  Types types;
  Cell cell = Cell::rnn;
  void* input = nullptr;  ///< its share of the gates
  void* gates = nullptr;  ///< W h + b, which the forward pass replaces by the activated gates
  void* memory_before = nullptr;
  void* memory = nullptr;  ///< the LSTM's cell; the GRU's W_n h + b_n
  void* state_before = nullptr;
  void* state = nullptr;
  void* output_grad = nullptr;
  /// From later steps. Each is replaced by that of the step before, but for what passes through W h.
  void* state_grad = nullptr;
  void* memory_grad = nullptr;
  void* input_grad = nullptr;
  void* product_grad = nullptr;  ///< of a GRU's W h + b; in the others it equals `input_grad`
  int64_t rows = 0;
  int64_t width = 0;
};

}  // namespace graphfit::kernels

/// Applies a macro to the arguments of each kernel that both devices have, for explicit instantiations.
#define GRAPHFIT_FOR_EACH_KERNEL(APPLY) \
  APPLY(kernels::Spmm)                  \
  APPLY(kernels::EntryDots)             \
  APPLY(kernels::Extreme)               \
  APPLY(kernels::ExtremeGradient)       \
  APPLY(kernels::EdgeTerms)             \
  APPLY(kernels::SoftmaxStatistics)     \
  APPLY(kernels::Epilogue)              \
  APPLY(kernels::NormColumns)           \
  APPLY(kernels::CellStep)              \
  APPLY(kernels::Dropout)
