#include "nn/pieces.h"

#include <fmt/format.h>

#include "core/fail.h"
#include "nn/sequences/decoder.h"

namespace graphfit {

namespace {

/// A head gets only the rows that are wanted. That is enough for pairs, but not for a readout.
std::string head_that_pools(const Model& model) {
  for (const ModelHead& head : model.heads()) {
    if (head.level != Level::edge && std::ranges::any_of(head.stages, [](const NamedStage& named) {
          return dynamic_cast<const Decoder*>(named.stage.get()) == nullptr && named.stage->reach() != Reach::row;
        }))
      return fmt::format("the head {} reads all nodes of its graph", head.name);
    if (head.level != model.heads()[0].level) return "its heads are at different levels";
  }
  return "";
}

}  // namespace

std::string why_cannot_stream(const Model& model) {
  for (const auto& stage : std::span(model.stages()).first(first_head_stage(model))) {
    if (stage->reach() <= Reach::one_hop || summarized(stage) != nullptr) continue;
    return fmt::format("{} reads all nodes of its {} at once", stage->path(),
                       stage->reach() == Reach::whole_step ? "step" : "graph");
  }
  return head_that_pools(model);
}

std::string why_cannot_sample(const Model& model) {
  std::string changes_edges;
  for (const auto& stage : std::span(model.stages()).first(first_head_stage(model))) {
    if (stage->reach() == Reach::whole_graph) return stage->path() + " reads all nodes of its graph";
    if (stage->reach() == Reach::one_hop && !changes_edges.empty())
      return changes_edges + " hands features on along its edges, but each hop samples others";
    if (stage->edge_width(0) != 0) changes_edges = stage->path();
  }
  return head_that_pools(model);
}

void check_sampled_hops(const Model& model, const Context& context) {
  if (const std::string reason = why_cannot_sample(model); !reason.empty())
    fail("sampler: this model cannot train on sampled neighbours, since {}.", reason);
  if (std::ssize(context.wanted.hops) != 2 * model.hops())
    fail("sampler.fanout: {} hops were sampled, but the model reads {}.", context.wanted.hops.size() / 2, model.hops());
}

}  // namespace graphfit
