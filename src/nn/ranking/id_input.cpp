#include "nn/ranking/id_input.h"

#include <ranges>

#include "core/headroom.h"
#include "core/tensors.h"
#include "io/scratch.h"
#include "nn/ranking/row_copies.h"
#include "ops/table_rows.h"

namespace graphfit {
namespace {

Tensor empty_table(const RankingShape& shape, int64_t width) {
  // With its optimizer state and its best copy, it may take a quarter of the budget, or two thirds of a large one.
  const int64_t budget = Headroom::current().bytes;
  const int64_t room = budget >= int64_t{4} << 30 ? budget / 3 * 2 : budget / 4;
  const bool has_room = (shape.copies + 1) * static_cast<int64_t>(sizeof(float)) * shape.vectors * width <= room;
  return has_room || !shape.updates_rows ? at::empty({shape.vectors, width})
                                         : empty_for_scattered_rows({shape.vectors, width}, at::kFloat);
}

}  // namespace

IdInput::IdInput(const DataShape& shape, int64_t width, bool is_whole_trunk)
    : leaves_to_head_(is_whole_trunk && shape.node.width() == 0) {
  const RankingShape& ranking = *shape.ranking;
  const Tensor table = empty_table(ranking, width).normal_(0, 0.1);
  if (!table.is_meta()) table.index_fill_(0, ranking.unlinked, 0);
  table_ = register_parameter("vectors", table, /*requires_grad=*/!ranking.updates_rows);
  if (ranking.updates_rows) touched_ = std::make_shared<TouchedRows>(table_);
  if (shape.node.width() > 0)
    features_ = register_module("node", std::make_shared<FeatureEmbedding>(Level::node, shape.node, width));
}

void IdInput::to(at::Device device, bool non_blocking) {
  if (!touched_) return Stage::to(device, non_blocking);
  if (features_) features_->to(device, non_blocking);
}

Tensor vector_rows(const Graph& graph) { return graph.to(at::kCPU).attribute(Level::node, attribute::vector_row); }

Tensor IdInput::vectors(const Tensor& rows, at::Device device) const {
  if (!touched_) {
    const Tensor found = trained_rows(table_, rows.clamp_min(0));
    return rows.ge(0).all().item<bool>() ? found : found * transfer(rows.ge(0).unsqueeze(1), device);
  }
  Tensor found = at::empty({rows.numel(), table_.size(1)}, table_.options());
  copy_rows_out(table_, elements<const int64_t>(rows), found);
  found = transfer(found, device);
  if (is_training() && at::GradMode::is_enabled()) {
    found.requires_grad_().register_hook(
        [touched = touched_, rows](const Tensor& gradients) { touched->add(rows, gradients.cpu()); });
  }
  return found;
}

State IdInput::forward(const Graph& graph, const State& /*state*/, Context& context) {
  if (const Tensor& wanted = context.wanted.rows;
      leaves_to_head_ && !is_training() && wanted.defined() && wanted.dim() == 2)
    return {.node = at::empty({graph.num_nodes(), 0}, table_.options().device(graph.device()))};
  const Tensor rows = vector_rows(graph);
  const bool is_whole_table =
      !touched_ && std::ranges::equal(elements<const int32_t>(rows), std::views::iota(int64_t{0}, table_.size(0)));
  // A view, since later stages may hook their input.
  const Tensor own = is_whole_table ? table_.view_as(table_) : vectors(rows.to(at::kLong), graph.device());
  return {.node = features_ ? own + features_->forward(graph) : own};
}

}  // namespace graphfit
