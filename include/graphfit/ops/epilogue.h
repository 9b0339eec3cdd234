#pragma once

#include <optional>
#include <string>
#include <vector>

#include "graphfit/core/random.h"
#include "graphfit/core/tensor.h"

namespace graphfit {

enum class Norm { none, layer, graph, batch };
std::vector<std::string> enum_names(Norm);

/// Every tensor is optional, and [width] unless it says otherwise.
struct EpilogueOptions {
  Tensor bias{};
  Norm norm = Norm::none;  ///< any but `graph`
  Tensor weight{};         ///< the norm's scale and shift
  Tensor shift{};
  /// Batch norm needs both. In training on at least two rows it updates them; otherwise it normalises by them.
  Tensor running_mean{};
  Tensor running_var{};
  bool training = true;
  double momentum = 0.1;
  double eps = 1e-5;
  bool relu = false;
  double dropout = 0;              ///< in training, with the mask of `graphfit::dropout`
  Tensor row_keys{};               ///< int64 [rows]
  std::optional<RandomKey> key{};  ///< needed with dropout, and new in each step: see `Context::key`
};

/// dropout(relu(norm(x + bias) * weight + shift)) for x [rows, width], with no tensor of that size in between. Backward
/// recomputes everything from x, which is all it keeps of that size.
Tensor epilogue(const Tensor& x, const EpilogueOptions& options);

}  // namespace graphfit
