#include "tasks/links/link_split.h"

#include <ATen/ATen.h>

#include "core/fail.h"
#include "core/text.h"
#include "data/columns/categories.h"
#include "data/columns/sides.h"
#include "data/examples/pair_examples.h"
#include "data/splits/given_links.h"
#include "data/splits/split.h"
#include "tasks/links/collection_links.h"

namespace graphfit {
namespace {

/// The part of an edge that is neither scored nor seen.
constexpr int no_link = -2;

}  // namespace

Tensor find_non_links(const Dataset& dataset, const std::string& target) {
  Tensor found = at::zeros({dataset.graph.num_edges()}, at::kBool);
  const Column* column = dataset.find(Level::edge, target);
  if (column == nullptr || dataset.values(*column).numel() != found.numel()) return found;
  const Categories values = categorize(dataset, *column);
  for (int32_t code = 0; values.names.size() == 2 && code < 2; ++code) {
    const std::string word = lower_case(values.names[code]);
    if (word == "0" || word == "false" || word == "no") found = values.codes.eq(code);
  }
  if (const auto count = found.sum().item<int64_t>(); count > 0) {
    warn(fmt::format("leaving out {} with a {} of 0 or false, as no link. Negatives are drawn afresh.",
                     counted(count, "edge"), column->name));
  }
  return found;
}

LinkSplit::LinkSplit(const Dataset& dataset, const DataOptions& options, uint64_t seed)
    : dataset_(dataset), options_(options), seed_(options.split && options.split->seed ? *options.split->seed : seed) {
  // Each graph of a collection has links in every part.
  Dataset as_one;
  if (dataset.is_collection) as_one = dataset;
  as_one.is_collection = false;
  if (dataset.is_collection && options.split && !options.split->file.empty())
    fail(
        "data.split.file: lists graphs, but link_prediction splits the links within each. Give the edges a split "
        "column.");
  const Tensor is_loop = dataset.graph.with_attributes({}).edge_targets().eq(dataset.graph.incoming().indices);
  Tensor is_no_link = find_non_links(dataset, options.target[0]);
  Tensor is_left_out = is_loop | is_no_link;
  const Tensor split = is_given_ ? -is_left_out.to(at::kChar)
                                 : split_rows(dataset.is_collection ? as_one : dataset, Level::edge,
                                              -is_left_out.to(at::kInt), options, seed);
  const Tensor pairs = pair_of_each_edge(dataset.graph);
  if (options.split && options.split->time) {
    // A link dates from its first edge. Its edges in later parts are the future, and nothing new.
    const Tensor first = static_cast<int>(test_part) -
                         largest_by_pair((static_cast<int>(test_part) - split).masked_fill_(split.lt(0), -1), pairs)
                             .index_select(0, pairs);
    is_no_link |= split.gt(first);
    is_left_out |= is_no_link;
  }
  parts_ = largest_by_pair(split.masked_fill(is_left_out, -1), pairs)
               .index_select(0, pairs)
               .masked_fill_(is_no_link, no_link);
  link_edges_ = largest_by_pair(at::arange(pairs.numel()).masked_fill_(is_left_out, -1), pairs);
  link_edges_ = link_edges_.masked_select(link_edges_.ge(0));
}

Tensor LinkSplit::is_seen() const { return parts_.le(static_cast<int>(train_part)) & parts_.ne(no_link); }

Parts LinkSplit::examples(const Transformed& data, const NodeNames& names) const {
  const Graph structure = dataset_.graph.with_attributes({});
  Tensor ends =
      at::stack({structure.incoming().indices, structure.edge_targets()}, 1).index_select(0, link_edges_).to(at::kLong);
  if (data.node_rows.defined()) {
    const Tensor places = at::full({structure.num_nodes()}, -1, at::kLong);
    ends = places.index_copy_(0, data.node_rows, at::arange(data.graph.num_nodes())).take(ends);
  }
  const Tensor has_ends = ends.ge(0).all(1);
  const Tensor is_lost = ~has_ends & parts_.index_select(0, link_edges_).gt(static_cast<int>(train_part));
  if (const auto lost = is_lost.sum().item<int64_t>(); lost > 0) {
    warn(
        fmt::format("the transforms removed an end of {}, which will not be scored. Those to nodes with no other edge "
                    "are the hardest, so scores may look better than they are.",
                    counted(lost, "held-out link")));
  }
  const Tensor edges = link_edges_.masked_select(has_ends);
  Tensor sides = sides_of(dataset_, options_.bipartite);
  if (sides.defined() && data.node_rows.defined()) sides = sides.take(data.node_rows);
  const Links links{ends.index({has_ends}), edges, parts_.index_select(0, edges), sides, options_.hide_step_links};
  const RandomKey key = RandomKey(seed_).with("negatives");
  if (dataset_.is_collection)
    return collection_link_examples(data.graph, links, options_.negatives, key, dataset_.graph_ids);
  Parts parts = link_examples(data.graph, links, options_.negatives, key, names);
  if (is_given_ && data.node_rows.defined())
    fail("data.transforms: moves nodes that the data's own split of links names. Remove that one, or set data.split.");
  for (const Part part : is_given_ ? std::vector{val_part, test_part} : std::vector<Part>()) {
    const Tensor& positives = dataset_.graph.attributes().pools.at(given_pairs_pool(part, true));
    const Tensor pairs = at::cat({positives, dataset_.graph.attributes().pools.at(given_pairs_pool(part, false))});
    const Tensor targets = at::arange(pairs.size(0)).lt(positives.size(0)).to(at::kFloat).unsqueeze(1);
    parts.at(part) = std::make_shared<PairExamples>(data.graph, Labelled{Level::edge, {}, {}, targets}, pairs, names);
  }
  return parts;
}

}  // namespace graphfit
