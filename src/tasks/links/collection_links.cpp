#include "tasks/links/collection_links.h"

#include "core/tensors.h"
#include "graph/collation.h"
#include "graph/storage.h"
#include "tasks/links/non_edges.h"

namespace graphfit {
namespace {

/// One graph's links in one part. Its nodes count from 0.
struct LinksOfGraph {
  int64_t graph;
  std::string name;
  std::vector<int64_t> ends;
  NonEdges among;
  int64_t negatives;
};

class CollectionLinks final : public Examples {
 public:
  /// With a `fixed` key, each pack has the same negatives.
  CollectionLinks(Graph collection, std::vector<LinksOfGraph> members, std::optional<RandomKey> fixed)
      : collection_(std::move(collection)), members_(std::move(members)), fixed_(fixed) {}

  int64_t count() const override { return std::ssize(members_); }
  Level level() const override { return Level::graph; }
  int64_t row(int64_t example) const override { return members_.at(example).graph; }
  int64_t label(int64_t /*example*/) const override { return -1; }
  std::string name(int64_t example) const override { return members_.at(example).name; }
  PackSize shared_size() const override { return {}; }

  PackSize size(int64_t example) const override {
    const auto own = CollationPlan(collection_, {row(example)}).members[0];
    return size_of(collection_, own.first_node, own.first_node + own.nodes) +
           PackSize{.edges = own.edges, .targets = rows_of(example)};
  }

  // Pairs go by their target, so those of a graph stay together.
  std::vector<int64_t> target_numbers(std::span<const Draw> draws) const override {
    std::vector<int64_t> numbers;
    for (const Draw& draw : draws) {
      for (int64_t i = 0; i < rows_of(draw.example); ++i) numbers.push_back(i * count() + draw.example);
    }
    return numbers;
  }
  int64_t example_of_target(int64_t number) const override { return number % count(); }

  std::future<Pack> collate(std::span<const Draw> draws, const StepKey& step, std::launch /*policy*/) const override {
    std::vector<int64_t> graphs;
    std::vector<int64_t> positions;
    std::vector<int64_t> ends;
    std::vector<float> targets;
    for (int64_t shift = 0; const Draw& draw : draws) {
      const LinksOfGraph& own = members_.at(draw.example);
      graphs.push_back(own.graph);
      positions.push_back(draw.position);
      for (const int64_t node : own.ends) ends.push_back(node + shift);
      targets.resize(ends.size() / 2, 1);
      RandomStream random(fixed_ ? fixed_->with(own.graph) : step.key.with("negatives").with(draw.position));
      for (int64_t i = 0; i < own.negatives; ++i) {
        const auto [low, high] = own.among[random.below(own.among.count())];
        ends.insert(ends.end(), {low + shift, high + shift});
      }
      targets.resize(ends.size() / 2, 0);
      shift += size(draw.example).nodes;
    }
    std::promise<Pack> ready;
    ready.set_value(Picked{to_tensor(ends).view({-1, 2}), to_tensor(targets).unsqueeze(1)}.on(
        Collation(collection_, graphs, positions).finish()));
    return ready.get_future();
  }

 private:
  int64_t rows_of(int64_t example) const {
    return std::ssize(members_.at(example).ends) / 2 + members_[example].negatives;
  }

  Graph collection_;
  std::vector<LinksOfGraph> members_;
  std::optional<RandomKey> fixed_;
};

}  // namespace

Parts collection_link_examples(const Graph& collection, const Links& links, int64_t negatives, RandomKey key,
                               const std::vector<std::string>& graph_ids) {
  collection.outgoing();  // computed once here, and copied into each pack
  const Tensor offsets = collection.graph_offsets().to(at::kLong);
  const auto [lows, order] = links.ends.amin(1).sort();
  const auto starts = to_vector<int64_t>(at::searchsorted(lows, offsets));
  std::array<std::vector<LinksOfGraph>, 3> members;
  for (int64_t graph = 0; graph < collection.num_graphs(); ++graph) {
    const int64_t first = index_at(offsets, graph);
    const int64_t end = index_at(offsets, graph + 1);
    const Tensor own = order.slice(0, starts[graph], starts[graph + 1]);
    const Tensor ends = links.ends.index_select(0, own) - first;
    const Tensor parts = links.parts.take(own);
    for (const Part part : {train_part, val_part, test_part}) {
      const Tensor scored = ends.index({parts.eq(static_cast<int>(part))});
      if (scored.numel() == 0) continue;
      // Training knows nothing of the held-out links.
      NonEdges among(end - first, part == train_part ? scored : ends,
                     links.sides.defined() ? links.sides.slice(0, first, end) : Tensor());
      const int64_t count = among.count() > 0 ? negatives * scored.size(0) : 0;
      members.at(part).push_back({graph, "graph " + (graph_ids.empty() ? std::to_string(graph) : graph_ids[graph]),
                                  to_vector<int64_t>(scored), std::move(among), count});
    }
  }
  Parts examples;
  for (const Part part : {train_part, val_part, test_part}) {
    examples.at(part) = std::make_shared<CollectionLinks>(
        collection, std::move(members.at(part)), part == train_part ? std::nullopt : std::optional(key.with(part)));
  }
  return examples;
}

}  // namespace graphfit
