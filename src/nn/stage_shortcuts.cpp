#include "nn/stage_shortcuts.h"

#include <set>

#include "graph/block.h"
#include "graph/sparse_rows.h"
#include "graph/storage.h"
#include "graphfit/nn/dropout.h"
#include "graphfit/nn/layers/gcn.h"
#include "graphfit/nn/layers/gin.h"
#include "graphfit/nn/layers/sage.h"
#include "nn/input.h"
#include "nn/pieces.h"
#include "ops/mapped_sums.h"
#include "ops/shortcuts.h"

namespace graphfit::detail {

StageShortcuts::StageShortcuts(const Model& model) : model_(model) {
  std::set<const Stage*> hops_of_gcn;
  for (const auto& module : model.modules(/*include_self=*/false)) {
    if (const Gcn* gcn = exactly<Gcn>(*module)) hops_of_gcn.insert(gcn->links().back().get());
  }
  for (const auto& stage : model.stages()) {
    const Sage* sage = exactly<Sage>(*stage);
    is_summing_sage_.push_back(sage != nullptr && sage->sums() && !sage->is_input_mapped_);
    takes_source_table_.push_back(is_summing_sage_.back() || exactly<Gin>(*stage) != nullptr ||
                                  hops_of_gcn.contains(stage.get()));
  }
}

bool StageShortcuts::joins_next(size_t stage, const Graph& graph) const {
  if (!is_summing_sage_[stage] || stage + 1 >= first_head_stage(model_) || !graph.device().is_cpu()) return false;
  const Dropout* next = exactly<Dropout>(*model_.stages()[stage + 1]);
  return next != nullptr && next->after_relu_ && next->rate_ > 0 && next->is_training();
}

Tensor StageShortcuts::sampled_features(const Graph& graph, const Context& context) const {
  const auto& origin = graph.storage().origin;
  if (context.wanted.hops.empty() || first_head_stage(model_) < 2 || !is_summing_sage_[1] || !graph.device().is_cpu() ||
      !origin || !origin->nodes.indices.defined() || origin->whole.num_nodes() > INT32_MAX ||
      is_sparse(origin->whole, attribute::numeric))
    return {};
  // A program may have given the pack other features than the whole has.
  if (graph.attributes().node.contains(attribute::numeric) || is_sparse(graph, attribute::numeric)) return {};
  const InputStage* input = exactly<InputStage>(*model_.stages()[0]);
  Tensor table = origin->whole.attribute(Level::node, attribute::numeric);
  const bool suits = input != nullptr && table.defined() && table.scalar_type() == at::kFloat && table.dim() == 2 &&
                     table.size(1) > 0 && table.is_contiguous() && !table.requires_grad() && input->gives_only(table);
  return suits ? table : Tensor();
}

State StageShortcuts::run_sage(size_t stage, const Graph& graph, const State& state, Context& context) const {
  auto& sage = static_cast<Sage&>(*model_.stages()[stage]);
  const Graph block = graph_of_stage(model_, stage, graph, context);
  const Tensor table = stage == 1 ? sampled_features(graph, context) : Tensor();
  const Tensor& x = table.defined() ? table : state.node;
  MapsOfSums maps{sage.neighbors_->weight, sage.self_->bias, sage.self_->weight};
  auto* tail = joins_next(stage, graph) ? static_cast<Dropout*>(model_.stages()[stage + 1].get()) : nullptr;
  const bool fuses = table.defined()
                         ? can_map_sums(graph.storage().origin->whole, table, maps) && !sage.maps_first(block)
                         : sage.fuses(block, x);
  if (!fuses) {
    const State next =
        model_.run(sage, graph, table.defined() ? state.with_node(nodes_in_whole(graph).of(table)) : state, context);
    return tail != nullptr ? model_.run(*tail, graph, next, context) : next;
  }
  if (tail != nullptr) {
    const Tensor keys = graph_of_stage(model_, stage + 1, graph, context).keys(Level::node);
    maps.tail = {tail->rate_, keys.slice(0, 0, block.num_targets()).contiguous(), context.key(*tail)};
  }
  const SparseMatrix adjacency = scaled_for(static_cast<Reduce>(sage.reduce_), {block}, at::kFloat);
  if (!table.defined()) return state.with_node(map_sums(adjacency, x, maps));
  maps.own = Rows{nodes_in_whole(block).indices.narrow(0, 0, block.num_targets())}.of(table);
  return state.with_node(map_sums(over_whole_graph(adjacency), table, maps));
}

State StageShortcuts::run(size_t stage, const Graph& graph, const State& state, Context& context) const {
  if (stage == 0 && sampled_features(graph, context).defined()) {
    check_sampled_hops(model_, context);
    return {};
  }
  if (stage > 0 && joins_next(stage - 1, graph)) return precision_.passed_on(stage, state);
  const RoundingScope rounding(precision_.rounding(stage, graph.device()));
  return precision_.passed_on(stage, is_summing_sage_[stage]
                                         ? run_sage(stage, graph, state, context)
                                         : model_.run(*model_.stages()[stage], graph, state, context));
}

}  // namespace graphfit::detail
