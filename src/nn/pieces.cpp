#include "nn/pieces.h"

#include <fmt/format.h>

namespace graphfit {

std::string why_cannot_stream(const Model& model) {
  for (const auto& stage : std::span(model.stages()).first(first_head_stage(model))) {
    if (stage->reach() <= Reach::one_hop || summarized(stage) != nullptr) continue;
    return fmt::format("{} reads all nodes of its {} at once", stage->path(),
                       stage->reach() == Reach::whole_step ? "step" : "graph");
  }
  return "";
}

std::string why_cannot_sample(const Model& model) {
  std::string changes_edges;
  for (const auto& stage : std::span(model.stages()).first(first_head_stage(model))) {
    if (stage->reach() == Reach::whole_graph) return stage->path() + " reads all nodes of its graph";
    if (stage->reach() == Reach::one_hop && !changes_edges.empty())
      return changes_edges + " hands features on along its edges, but each hop samples others";
    if (stage->edge_width(0) != 0) changes_edges = stage->path();
  }
  return "";
}

}  // namespace graphfit
