// The splits of tasks that rank.

#include "core/fail.h"
#include "core/tensors.h"
#include "data/interactions/interactions.h"
#include "data/preparation/unlabelled.h"
#include "data/splits/split_rules.h"
#include "graph/storage.h"
#include "tasks/ranking/ranked_links.h"

namespace graphfit {
namespace {

/// Each source's last links test, and as many before those validate. A source keeps at least one for training.
Tensor split_by_last(const Dataset& dataset, const DataOptions& options, const Tensor& strata) {
  const SplitOptions& split = options.split.value();
  Tensor order = places_of_edges(dataset).argsort();
  if (split.time) {
    const Column* column = dataset.find(Level::edge, *split.time);
    if (column == nullptr) fail("data.split.time: {} has no edge column \"{}\".", dataset.name, *split.time);
    const Tensor times = starts_and_times(dataset, *column, strata, options).slice(0, 2);
    order = order.take(times.take(order).argsort(/*stable=*/true, 0, /*descending=*/false));
  }
  const Tensor& sources = dataset.graph.incoming().indices;
  const std::vector<int64_t> links =
      to_vector<int64_t>(at::bincount(sources.masked_select(strata.ge(0)), {}, dataset.graph.num_nodes()));
  std::vector<int64_t> left = links;
  Tensor parts = at::full({order.numel()}, -1, at::kChar);
  for (const int64_t edge : elements<const int64_t>(order)) {
    if (index_at(strata, edge) < 0) continue;
    const int64_t source = index_at(sources, edge);
    const int64_t later = --left[source];
    const bool is_first = later + 1 == links[source];
    parts.data_ptr<int8_t>()[edge] = is_first || later >= 2 * split.last.value() ? train_part
                                     : later >= *split.last                      ? val_part
                                                                                 : test_part;
  }
  return parts;
}

}  // namespace

Tensor split_links(const Dataset& dataset, const DataOptions& options, uint64_t seed) {
  Tensor strata = at::zeros({dataset.graph.num_edges()}, at::kInt);
  if (const Column* asked = dataset.find(Level::edge, asked_column))
    strata -= dataset.values(*asked).flatten().to(at::kInt);
  if (options.split && options.split->last) return split_by_last(dataset, options, strata);
  const Column* own = own_split(dataset, Level::edge);
  if (own == nullptr || (options.split && options.split->files.empty()))
    return split_rows(dataset, Level::edge, strata, options, seed);

  Tensor parts = stored_split(dataset, *own).masked_fill_(strata.lt(0), -1);
  if (parts.eq(static_cast<int>(val_part)).any().item<bool>()) return parts;
  // Epochs are chosen on a share of the training links, and never on the test part.
  SplitOptions shares = options.split.value_or(SplitOptions());
  shares.train = 1 - shares.val;
  shares.test = 0;
  const Tensor trains = parts.eq(static_cast<int>(train_part));
  return at::where(trains, random_split(trains.to(at::kInt) - 1, shares, seed), parts);
}

}  // namespace graphfit
