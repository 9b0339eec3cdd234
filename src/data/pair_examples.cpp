#include "data/pair_examples.h"

#include "core/fail.h"
#include "core/tensors.h"
#include "data/non_edges.h"
#include "data/split.h"

namespace graphfit {
namespace {

/// int64 [pairs, 2]
Tensor ends_of(std::span<const NonEdges::Pair> pairs) {
  Tensor ends = at::empty({std::ssize(pairs), 2}, at::kLong);
  auto* out = ends.data_ptr<int64_t>();
  for (const auto& [low, high] : pairs) {
    *out++ = low;
    *out++ = high;
  }
  return ends;
}

class PairExamples final : public LoneGraphExamples {
 public:
  struct Negatives {
    NonEdges among;
    int64_t each;
  };

  /// `labelled.rows` are edges of the graph, whose features the pairs then have, or undefined.
  PairExamples(Graph graph, Labelled labelled, Tensor ends, NodeNames names, std::optional<Negatives> negatives = {})
      : LoneGraphExamples(std::move(graph), std::move(labelled)),
        ends_(std::move(ends)),
        names_(std::move(names)),
        negatives_(std::move(negatives)) {}

  std::string name(int64_t example) const override {
    const auto ends = elements<const int64_t>(ends_).subspan(2 * checked(example));
    return fmt::format("edge {} > {}", names_(ends[0]), names_(ends[1]));
  }
  PackSize size(int64_t /*example*/) const override { return {.targets = 1 + (negatives_ ? negatives_->each : 0)}; }

  std::vector<std::pair<int64_t, int64_t>> supervised_links(std::span<const Draw> draws) const override {
    std::vector<std::pair<int64_t, int64_t>> links;
    for (const Draw& draw : negatives_ ? draws : draws.first(0)) {
      const auto ends = elements<const int64_t>(ends_).subspan(2 * checked(draw.example));
      links.insert(links.end(), {{ends[0], ends[1]}, {ends[1], ends[0]}});
    }
    return links;
  }

 private:
  Picked picked(const Tensor& examples, std::span<const Draw> draws, RandomKey step) const override {
    Tensor ends = ends_.index_select(0, examples);
    Tensor targets = labelled().targets.index_select(0, examples);
    if (negatives_) {
      ends = at::cat({ends, draw_negatives(draws, step)});
      targets = at::constant_pad_nd(targets, {0, 0, 0, ends.size(0) - targets.size(0)});
    }
    TensorMap attributes;
    if (labelled().rows.defined()) {
      const Tensor edges = labelled().rows.index_select(0, examples);
      for (const auto& [name, tensor] : graph().attributes().edge) attributes[name] = tensor.index_select(0, edges);
    }
    return {ends, targets, std::move(attributes)};
  }

  Tensor draw_negatives(std::span<const Draw> draws, RandomKey step) const {
    std::vector<NonEdges::Pair> pairs;
    for (const Draw& draw : draws) {
      RandomStream random(step.with("negatives").with(draw.position));
      for (int64_t i = 0; i < negatives_->each; ++i)
        pairs.push_back(negatives_->among[random.below(negatives_->among.count())]);
    }
    return ends_of(pairs);
  }

  Tensor ends_;
  NodeNames names_;
  std::optional<Negatives> negatives_;
};

}  // namespace

std::shared_ptr<const Examples> edge_examples(const Graph& graph, Labelled labelled, NodeNames names) {
  const Tensor ends = at::stack({graph.incoming().indices, graph.with_attributes({}).edge_targets()}, 1);
  Tensor own = ends.index_select(0, labelled.rows).to(at::kLong);
  return std::make_shared<PairExamples>(graph, std::move(labelled), std::move(own), std::move(names));
}

std::shared_ptr<const Examples> pair_examples(const Graph& graph, Labelled labelled, Tensor ends, NodeNames names) {
  return std::make_shared<PairExamples>(graph, std::move(labelled), std::move(ends), std::move(names));
}

std::array<std::shared_ptr<const Examples>, 3> link_examples(const Graph& graph, const Links& links, int64_t negatives,
                                                             RandomKey key, const NodeNames& names) {
  const Tensor is_held_out = links.parts.gt(static_cast<int>(train_part));
  const int64_t held_out = is_held_out.sum().item<int64_t>();
  const NonEdges non_edges(graph.num_nodes(), links.ends);
  if (non_edges.count() == 0)
    fail(
        "link prediction needs pairs of nodes that have no edge, and this graph has none. Use edge_regression for "
        "weights.");
  const std::vector<NonEdges::Pair> fixed = non_edges.draw_distinct(held_out * negatives, key);
  if (std::ssize(fixed) < held_out * negatives) {
    warn(fmt::format("validation and test would take {} negative pairs, but the graph has only {}. They share those.",
                     held_out * negatives, fixed.size()));
  }

  std::array<std::shared_ptr<const Examples>, 3> examples;
  std::span unused(fixed);
  for (const Part part : {train_part, val_part, test_part}) {
    const Tensor own = links.parts.eq(static_cast<int>(part)).nonzero().flatten();
    const int64_t count = own.numel();
    int64_t added = part == test_part ? std::ssize(unused) : 0;
    if (part == val_part && count > 0)
      added = std::ssize(fixed) / held_out * count + std::ssize(fixed) % held_out * count / held_out;
    const Labelled labelled{Level::edge,
                            {},
                            at::constant_pad_nd(links.dataset_rows.index_select(0, own), {0, added}, -1),
                            at::constant_pad_nd(at::ones({count, 1}), {0, 0, 0, added})};
    const Tensor ends = at::cat({links.ends.index_select(0, own), ends_of(unused.first(added))});
    unused = unused.subspan(added);
    std::optional<PairExamples::Negatives> drawn;
    if (part == train_part) drawn = {{graph.num_nodes(), links.ends.index({~is_held_out})}, negatives};
    examples.at(part) = std::make_shared<PairExamples>(graph, labelled, ends, names, std::move(drawn));
  }
  return examples;
}

}  // namespace graphfit
