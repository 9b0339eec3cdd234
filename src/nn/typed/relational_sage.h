#pragma once

#include "graph/types.h"
#include "graphfit/nn/stage.h"
#include "nn/parts.h"
#include "nn/typed/relation_messages.h"
#include "ops/grouped_affine.h"
#include "ops/shortcuts.h"

namespace graphfit {

/// `Sage` with a sum or a mean for each relation, added up: y_i = W_type x_i + b_type + sum_r W_r reduce_j x_j.
/// The relations into a type would each have a map of x_i, whose sum is the one here.
class RelationalSage final : public NodeLayer {
 public:
  RelationalSage(const Dims& dims, bool takes_means) : types_(dims.types), takes_means_(takes_means) {
    const int64_t types = std::ssize(types_->wanted_types());
    self_ = register_parameter("self", like_linear({types, dims.out, dims.in}, dims.in));
    bias_ = register_parameter("bias", like_linear({types, dims.out}, dims.in));
    if (const int64_t relations = std::ssize(types_->wanted_relations()); relations > 0)
      neighbors_ = register_parameter("neighbors", like_linear({relations, dims.out, dims.in}, dims.in));
  }

  using NodeLayer::forward;
  Tensor forward(const Graph& graph, const Tensor& x) override {
    const RowRuns runs = wanted_target_runs(graph, *types_);
    if (!neighbors_.defined()) return grouped_affine(target_rows(graph, x), runs, self_, bias_);
    const auto [sources, targets] = sources_and_targets(graph, x);
    const RelationMessages messages = RelationMessages::for_sums(graph, *types_);
    const Tensor shares = takes_means_ ? messages.degrees().to(x.scalar_type()).reciprocal_() : Tensor();
    const Tensor mapped = grouped_affine(multiply({messages.gather}, sources), messages.runs, neighbors_);
    return multiply({messages.scatter}, mapped.to(x.scalar_type()), shares)
        .add_(grouped_affine(targets, runs, self_, bias_));
  }
  Reads reads() const override { return {.edge_types = true}; }

 private:
  std::shared_ptr<const GraphTypes> types_;
  bool takes_means_;
  Tensor self_;       // [types, out, in]
  Tensor bias_;       // [types, out]
  Tensor neighbors_;  // [relations, out, in]
};

}  // namespace graphfit
