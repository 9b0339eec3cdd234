#pragma once

#include <functional>

#include "data/preparation/unlabelled.h"
#include "graphfit/data/predictions.h"

namespace graphfit {

/// What tells the rows of predictions apart. It spells them out only when they are asked for, and holds no tensor.
class RowNames {
 public:
  RowNames(Dataset dataset, const Unlabelled& input);

  int64_t count() const { return count_; }
  /// With their ids and context.
  Predictions of_rows(int64_t first, int64_t end) const;

 private:
  using Cell = std::function<std::string(int64_t row)>;

  int64_t count_ = 0;
  Cell id_;
  std::vector<std::pair<std::string, Cell>> context_;
};

}  // namespace graphfit
