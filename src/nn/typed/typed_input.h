#pragma once

#include "graph/types.h"
#include "graphfit/nn/stage.h"

namespace graphfit {

/// Maps each table's own features, and a row's age, to one width. From there on, only layers know of types.
///
/// The numbers of all tables are one grouped product, and their categories one sparse product. A table's matrix, which
/// may be thousands wide, has a product of its own.
class TypedInput final : public Stage {
 public:
  /// An age a, in training periods, gives exp(-a), exp(-4 a), exp(-16 a) and so on: whichever scale matters has one.
  static constexpr int64_t age_scales = 10;

  TypedInput(std::shared_ptr<const GraphTypes> types, int64_t width);

  State forward(const Graph& graph, const State& state, Context& context) override;
  Reach reach() const override { return Reach::row; }

 private:
  Tensor gather_numbers(const Graph& on_cpu) const;
  Graph gather_categories(const Graph& on_cpu) const;
  Tensor map_matrix(const Graph& graph, const RowRun& run) const;

  std::shared_ptr<const GraphTypes> types_;
  Tensor numbers_;                // [types, width, age scales + the most numbers of any type]
  Tensor bias_;                   // [types, width]
  Tensor categories_;             // [those of all columns, width]
  std::vector<Tensor> matrices_;  // for each type, [its matrix's width, width] or undefined
};

}  // namespace graphfit
