#include "nn/input_map.h"

#include "graph/sparse_rows.h"
#include "graphfit/nn/layers/gat.h"
#include "graphfit/nn/layers/gcn.h"
#include "graphfit/nn/layers/linear.h"
#include "graphfit/nn/layers/sage.h"
#include "graphfit/ops/affine.h"
#include "graphfit/ops/dropout.h"
#include "nn/input.h"
#include "nn/pieces.h"
#include "ops/shortcuts.h"

namespace graphfit::detail {

std::shared_ptr<InputMap> InputMap::take_from(Stage& layer, const Dims& dims, double dropout) {
  const auto take = [&](auto* own, std::function<Tensor()> weight) {
    own->is_input_mapped_ = true;
    return std::make_shared<InputMap>(std::move(weight), dropout);
  };
  if (dims.in <= dims.out) return nullptr;
  if (auto* gcn = exactly<Gcn>(layer)) return take(gcn, [gcn] { return gcn->weight_; });
  if (auto* gat = exactly<Gat>(layer)) return take(gat, [gat] { return gat->weight_; });
  if (auto* linear = exactly<LinearLayer>(layer)) return take(linear, [linear] { return linear->linear_->weight; });
  auto* sage = exactly<Sage>(layer);
  if (sage == nullptr || !sage->sums()) return nullptr;
  return take(sage, [sage] { return at::cat({sage->neighbors_->weight, sage->self_->weight}); });
}

State InputMap::forward(const Graph& graph, const State& state, Context& context) {
  const Tensor weight = weight_();
  const double rate = is_training() ? dropout_ : 0;
  if (is_sparse(graph, attribute::numeric) && feature_width(graph, attribute::numeric) == weight.size(1))
    return state.with_node(map_sparse_features(graph, weight, rate, context.key(*this)));
  const Tensor x = expand_features(graph, Level::node, {weight.size(1)}, weight.scalar_type());
  return state.with_node(affine(dropout(x, rate, graph.keys(Level::node), context.key(*this)), weight));
}

}  // namespace graphfit::detail
