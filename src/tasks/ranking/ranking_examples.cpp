#include "tasks/ranking/ranking_examples.h"

#include "core/tensors.h"
#include "graph/edgeless.h"
#include "graph/ranked.h"

namespace graphfit {
namespace {

class RankedTraining final : public LoneGraphExamples {
 public:
  RankedTraining(const Graph& graph, const Tensor& links, int64_t relations, const DataOptions& options,
                 NodeNames names)
      : LoneGraphExamples(graph, {Level::edge, {}, {}, at::empty({links.size(0), 0})}),
        links_(links),
        first_candidate_(graph.attributes().pools.at(attribute::first_candidate).item<int64_t>()),
        negatives_(options.ranking.against_all ? 0 : options.negatives),
        from_(options.negatives_from),
        has_reverses_(relations > 1),
        names_(std::move(names)) {
    hides_links_ = options.hide_step_links;
  }

  std::string noun() const override { return has_reverses_ ? "question" : "link"; }
  std::string name(int64_t example) const override {
    return fmt::format("link {} > {}", names_(link(example)[0]), names_(link(example)[2]));
  }
  PackSize size(int64_t /*example*/) const override { return {.targets = 1}; }
  bool trains_a_ranking() const override { return true; }
  int64_t seeds(int64_t /*example*/) const override { return 2 + negatives_; }
  std::shared_ptr<const Examples> without_edges() const override;

  std::vector<std::pair<int64_t, int64_t>> supervised_links(std::span<const Draw> draws) const override {
    std::vector<std::pair<int64_t, int64_t>> hidden;
    for (const Draw& draw : draws) {
      const Link& own = link(draw.example);
      hidden.insert(hidden.end(), {{own[0], own[2]}, {own[2], own[0]}});
    }
    return hidden;
  }

 private:
  using Link = std::array<int32_t, 3>;

  std::span<const Link> links() const {
    return {static_cast<const Link*>(links_.const_data_ptr()), static_cast<size_t>(count())};
  }
  const Link& link(int64_t example) const { return links()[checked(example)]; }

  /// Those of a query are neighbours, so the search starts at one of them.
  bool is_answer(int64_t example, int32_t target) const {
    const Link wanted{link(example)[0], link(example)[1], target};
    int64_t reach = 1;
    const auto around = [&] {
      const int64_t first = std::max<int64_t>(example - reach, 0);
      return links().subspan(first, std::min(example + reach + 1, count()) - first);
    };
    while (reach < count() && (wanted < around().front() || around().back() < wanted)) reach *= 4;
    return std::ranges::binary_search(around(), wanted);
  }

  int32_t draw_negative(int64_t example, std::span<const Draw> step, RandomStream& random) const {
    // A source that has nearly all targets gets one of its own in the end.
    constexpr int most_tries = 64;
    int64_t target = 0;
    for (int tries = 0; tries == 0 || (tries < most_tries && is_answer(example, static_cast<int32_t>(target)));
         ++tries) {
      target = from_ == NegativesFrom::uniform ? first_candidate_ + random.below(graph().num_nodes() - first_candidate_)
               : from_ == NegativesFrom::popularity ? link(random.below(count()))[2]
                                                    : link(step[random.below(std::ssize(step))].example)[2];
    }
    return static_cast<int32_t>(target);
  }

  Picked picked(const Tensor& /*examples*/, std::span<const Draw> draws, const StepKey& step) const override {
    Picked own{at::empty({std::ssize(draws), 2 + negatives_}, at::kLong), at::empty({std::ssize(draws), 1}, at::kLong)};
    own.are_tuples = true;
    auto* nodes = own.nodes.data_ptr<int64_t>();
    auto* relations = own.targets.data_ptr<int64_t>();
    const RandomKey key = step.key.with("negatives");
    std::vector<Draw> of_step;
    if (from_ == NegativesFrom::step)
      std::ranges::copy(step.draws.empty() ? draws : step.draws, std::back_inserter(of_step));
    std::ranges::sort(of_step, {}, &Draw::position);  // packing reorders them
    for (const Draw& draw : draws) __builtin_prefetch(&link(draw.example));
    for (const Draw& draw : draws) {
      const auto [source, relation, target] = link(draw.example);
      *relations++ = relation;
      *nodes++ = source;
      *nodes++ = target;
      RandomStream random(key.with(draw.position));
      for (int64_t i = 0; i < negatives_; ++i) *nodes++ = draw_negative(draw.example, of_step, random);
    }
    return own;
  }

  Tensor links_;
  int64_t first_candidate_;
  int64_t negatives_;
  NegativesFrom from_;
  bool has_reverses_;
  NodeNames names_;
};

/// For a model that reads no edges: each example is a graph of its own nodes.
class LinksAlone final : public Examples {
 public:
  explicit LinksAlone(RankedTraining links) : links_(std::move(links)) {}

  int64_t count() const override { return links_.count(); }
  Level level() const override { return Level::edge; }
  std::string noun() const override { return links_.noun(); }
  int64_t row(int64_t /*example*/) const override { return -1; }
  int64_t label(int64_t /*example*/) const override { return -1; }
  std::string name(int64_t example) const override { return links_.name(example); }
  bool trains_a_ranking() const override { return true; }
  PackSize shared_size() const override { return {}; }
  PackSize size(int64_t example) const override {
    const int64_t nodes = links_.seeds(example);
    const int64_t longest = links_.shared_size().longest;
    return {.nodes = nodes, .graphs = 1, .targets = 1, .tokens = nodes * longest, .longest = longest};
  }

  std::future<Pack> collate(std::span<const Draw> draws, const StepKey& step, std::launch /*policy*/) const override {
    const Picked picked = links_.pick(draws, step);
    const Tensor nodes = picked.nodes.flatten();
    Attributes attributes{.pools = links_.graph().attributes().pools};
    for (const auto& [name, tensor] : links_.graph().attributes().node)
      attributes.node[name] = tensor.index_select(0, nodes);
    const Tensor positions = at::empty({std::ssize(draws)}, at::kLong);
    std::ranges::transform(draws, positions.data_ptr<int64_t>(), &Draw::position);
    std::promise<Pack> ready;
    ready.set_value(
        {edgeless_graphs(at::arange(0, nodes.numel() + 1, picked.nodes.size(1)), positions, std::move(attributes)),
         {at::arange(nodes.numel()).view_as(picked.nodes)},
         picked.targets});
    return ready.get_future();
  }

 private:
  RankedTraining links_;
};

std::shared_ptr<const Examples> RankedTraining::without_edges() const {
  return negatives_ == 0 ? nullptr : std::make_shared<LinksAlone>(*this);
}

class RankedRows final : public LoneGraphExamples {
 public:
  RankedRows(const Graph& graph, Tensor ends, const Tensor& queries, NodeNames names)
      : LoneGraphExamples(graph, {Level::edge, {}, {}, queries}), ends_(std::move(ends)), names_(std::move(names)) {}

  std::string name(int64_t example) const override {
    return "source " + names_(ends_[checked(example)][0].item<int64_t>());
  }
  PackSize size(int64_t /*example*/) const override { return {.targets = 1}; }

  /// The truths of one query are no independent draws, so an interval resamples them together.
  int64_t example_of_target(int64_t number) const override {
    const auto queries = elements<const int64_t>(labelled().targets);
    return std::ranges::lower_bound(queries, queries[number]) - queries.begin();
  }

 private:
  Picked picked(const Tensor& examples, std::span<const Draw> /*draws*/, const StepKey& /*step*/) const override {
    return {ends_.index_select(0, examples), labelled().targets.index_select(0, examples), {}, true};
  }

  Tensor ends_;
  NodeNames names_;
};

}  // namespace

std::shared_ptr<const Examples> training_links(const Graph& graph, const Tensor& links, int64_t relations,
                                               const DataOptions& options, NodeNames names) {
  return std::make_shared<RankedTraining>(graph, links, relations, options, std::move(names));
}

std::shared_ptr<const Examples> ranked_rows(const Graph& graph, const Tensor& ends, const Tensor& queries,
                                            NodeNames names) {
  return std::make_shared<RankedRows>(graph, ends, queries, std::move(names));
}

}  // namespace graphfit
