#include "data/columns/sides.h"

#include <ATen/ATen.h>

#include "core/fail.h"
#include "data/columns/categories.h"

namespace graphfit {

Tensor sides_of(const Dataset& dataset, std::optional<bool> is_bipartite) {
  if (is_bipartite == false || dataset.graph.num_edges() == 0) return {};
  Tensor ends =
      at::stack({dataset.graph.incoming().indices, dataset.graph.with_attributes({}).edge_targets()}).to(at::kLong);
  const auto all_cross = [&](const Tensor& sides) { return sides.take(ends).sum(0).eq(1).all().item<bool>(); };
  if (const Column* column = dataset.find(Level::node, side_column);
      column != nullptr && dataset.values(*column).numel() == dataset.graph.num_nodes()) {
    if (const Categories given = categorize(dataset, *column); given.names.size() == 2 && all_cross(given.codes))
      return given.codes;
  }
  // An undirected edge counts as its file listed it.
  if (dataset.edge_places.defined() && dataset.edge_places.numel() == ends.size(1))
    ends = ends.index_select(1, dataset.edge_places.remainder(2).eq(0).nonzero().flatten());
  Tensor sides =
      at::full({dataset.graph.num_nodes()}, -1, at::kInt).index_fill_(0, ends[0], 0).index_fill_(0, ends[1], 1);
  if (all_cross(sides)) return sides;
  if (is_bipartite == true) {
    fail(
        "data.bipartite: some nodes of {} are both a source and a target. Give the nodes a column \"{}\" with their "
        "side, or set the key to false.",
        dataset.name, side_column);
  }
  return {};
}

}  // namespace graphfit
