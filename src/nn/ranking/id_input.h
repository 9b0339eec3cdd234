#pragma once

#include "graph/ranked.h"
#include "nn/input.h"
#include "nn/ranking/touched_rows.h"

namespace graphfit {

/// The first stage of a model that ranks: a learnt vector for each id, plus a linear map of its features.
///
/// A table that is updated by rows stays on the host, and lies in a file if the budget has little room for it.
class IdInput final : public Stage {
 public:
  /// If it `is_whole_trunk`, evaluation makes no tensor of all nodes: the head then asks `vectors` for a tile at a
  /// time.
  IdInput(const DataShape& shape, int64_t width, bool is_whole_trunk);

  State forward(const Graph& graph, const State& state, Context& context) override;
  Reach reach() const override { return Reach::row; }

  /// For int64 `rows` of the table, on the CPU. -1 gives zeros.
  Tensor vectors(const Tensor& rows, at::Device device) const;
  /// Null unless the table is updated by rows.
  const std::shared_ptr<TouchedRows>& touched() const { return touched_; }

  using Stage::to;
  void to(at::Device device, bool non_blocking) override;

 private:
  Tensor table_;
  std::shared_ptr<TouchedRows> touched_;
  std::shared_ptr<FeatureEmbedding> features_;
  bool leaves_to_head_;
};

/// int32 [nodes] on the CPU
Tensor vector_rows(const Graph& graph);

}  // namespace graphfit
