#include "tasks/links/link_examples.h"

#include "core/fail.h"
#include "core/headroom.h"
#include "core/tensors.h"
#include "graph/storage.h"
#include "io/scratch.h"
#include "tasks/links/non_edges.h"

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

/// Each brings new negatives in each step.
class TrainingLinks final : public PairExamples {
 public:
  TrainingLinks(PairExamples links, NonEdges among, int64_t negatives, bool hides_links)
      : PairExamples(std::move(links)), among_(std::move(among)), negatives_(negatives) {
    hides_links_ = hides_links;
  }

  PackSize size(int64_t /*example*/) const override { return {.targets = 1 + negatives_}; }

  std::vector<std::pair<int64_t, int64_t>> supervised_links(std::span<const Draw> draws) const override {
    std::vector<std::pair<int64_t, int64_t>> links;
    for (const Draw& draw : draws) {
      const auto [source, target] = ends(draw.example);
      links.insert(links.end(), {{source, target}, {target, source}});
    }
    return links;
  }

 private:
  Picked picked(const Tensor& examples, std::span<const Draw> draws, const StepKey& step) const override {
    std::vector<NonEdges::Pair> pairs;
    for (const Draw& draw : draws) {
      RandomStream random(step.key.with("negatives").with(draw.position));
      for (int64_t i = 0; i < negatives_; ++i) pairs.push_back(among_[random.below(among_.count())]);
    }
    Picked own = PairExamples::picked(examples, draws, step);
    own.nodes = at::cat({own.nodes, ends_of(pairs)});
    own.targets = at::constant_pad_nd(own.targets, {0, 0, 0, std::ssize(pairs)});
    return own;
  }

  NonEdges among_;
  int64_t negatives_;
};

}  // namespace

void check_negatives(int64_t count, std::string_view where, std::string_view way_out) {
  constexpr double bytes_of_a_negative = 64;  // as a pair, and as an edge with its target
  check_headroom(bytes_of_a_negative * static_cast<double>(count), "data.negatives",
                 fmt::format("the negatives {}", where), way_out);
}

Parts link_examples(const Graph& graph, const Links& links, int64_t negatives, RandomKey key, const NodeNames& names) {
  const Tensor is_held_out = links.parts.gt(static_cast<int>(train_part));
  const int64_t held_out = is_held_out.sum().item<int64_t>();
  const NonEdges non_edges(graph.num_nodes(), links.ends, links.sides);
  if (non_edges.count() == 0)
    fail(
        "link prediction needs pairs of nodes that have no edge, and this graph has none{}. Use edge_regression for "
        "weights.",
        links.sides.defined() ? " between its two sides, which data.bipartite: false would ignore" : "");
  check_negatives(std::min(held_out * negatives, non_edges.count()) - held_out, "for validation and test", "Lower it");
  const std::vector<NonEdges::Pair> fixed = non_edges.draw_distinct(held_out * negatives, key);
  if (std::ssize(fixed) < held_out * negatives) {
    warn(fmt::format("validation and test would take {} negative pairs, but the graph has only {}. They share those.",
                     held_out * negatives, fixed.size()));
  }

  Parts examples;
  std::span unused(fixed);
  for (const Part part : {train_part, val_part, test_part}) {
    const Tensor own = links.parts.eq(static_cast<int>(part)).nonzero().flatten();
    const int64_t count = own.numel();
    int64_t added = part == test_part ? std::ssize(unused) : 0;
    if (part == val_part && count > 0)
      added = std::ssize(fixed) / held_out * count + std::ssize(fixed) % held_out * count / held_out;
    const auto kept = [&](const Tensor& list) {
      return graph.storage().is_mapped ? empty_outside_budget(list.sizes(), list.scalar_type()).copy_(list) : list;
    };
    const Labelled labelled{Level::edge,
                            {},
                            kept(at::constant_pad_nd(links.dataset_rows.index_select(0, own), {0, added}, -1)),
                            kept(at::constant_pad_nd(at::ones({count, 1}), {0, 0, 0, added}))};
    const Tensor ends = kept(at::cat({links.ends.index_select(0, own), ends_of(unused.first(added))}));
    unused = unused.subspan(added);
    if (part != train_part) {
      examples.at(part) = std::make_shared<PairExamples>(graph, labelled, ends, names);
      continue;
    }
    examples.at(part) =
        std::make_shared<TrainingLinks>(PairExamples(graph, labelled, ends, names),
                                        NonEdges(graph.num_nodes(), links.ends.index({~is_held_out}), links.sides),
                                        negatives, links.hides_those_of_a_step);
  }
  return examples;
}

}  // namespace graphfit
