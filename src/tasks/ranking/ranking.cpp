#include "tasks/ranking/ranking.h"

#include "core/fail.h"
#include "core/headroom.h"
#include "core/tensors.h"
#include "data/preparation/baseline.h"
#include "graphfit/sampling/neighbor_sampler.h"
#include "graphfit/train/config.h"
#include "tasks/ranking/query_lists.h"
#include "tasks/ranking/ranking_examples.h"
#include "tasks/ranking/ranking_inputs.h"

namespace graphfit {
namespace {

/// The validation or the test part.
struct HeldOutLinks {
  std::vector<int64_t> ends;
  std::vector<int64_t> queries;

  /// Triples pass over the answers of every part, as is usual. Pairs pass over none of a later part, which a choice
  /// made on validation could not have known.
  HeldOutLinks(std::span<const RankedLink> links, Part part, bool has_triples, QueryLists& lists) {
    const RankedLink* last = nullptr;
    for (const RankedLink& link : links) {
      if (link.part != part) continue;
      const bool is_new = last == nullptr || last->query() != link.query();
      queries.push_back(is_new ? lists.add(link.source, link.relation, has_triples ? test_part : part)
                               : queries.back());
      ends.insert(ends.end(), {link.source, link.target});
      last = &link;
    }
  }

  /// The columns of `TargetKind::ranks`, for one row.
  void rank_by(const Popularity& popularity, const QueryLists& lists, int64_t row, std::span<double> outputs) const {
    const auto own = std::ranges::equal_range(queries, queries[row]);
    const auto order = [&](int64_t other) { return std::pair(-popularity.links_to(ends[2 * other + 1]), other); };
    outputs[0] = outputs[1] = popularity.rank(ends[2 * row + 1], lists.known_of(queries[row]));
    for (int64_t other = own.begin() - queries.begin(); other < own.end() - queries.begin(); ++other)
      outputs[1] += order(other) < order(row) ? 1 : 0;
    outputs[2] = static_cast<double>(own.size());
  }
};

/// int32 [links, 3]
Tensor links_to_train_on(std::span<const RankedLink> links) {
  Tensor own = at::empty({std::ranges::count(links, train_part, &RankedLink::part), 3}, at::kInt);
  auto* out = own.data_ptr<int32_t>();
  for (const RankedLink& link : links) {
    if (link.part == train_part) out = std::ranges::copy(std::array{link.source, link.relation, link.target}, out).out;
  }
  return own;
}

void check_keys_have_a_meaning(const DataOptions& data) {
  const bool has_triples = data.ranking.interactions == Interactions::triples;
  if (!has_triples && data.edges && data.edges->relation)
    fail("data.edges.relation: is for triple_completion. Remove it, or change the task.");
  if (has_triples && (data.bipartite == true || data.undirected))
    fail("data.{}: is for pairs, and triples have a direction and one set of ids. Remove it.",
         data.undirected ? "undirected" : "bipartite");
}

}  // namespace

Recipe<Loss> Recommendation::default_loss() const { return recipe<BprLoss>("bpr"); }
Recipe<Loss> TripleCompletion::default_loss() const { return recipe<SoftmaxLoss>("softmax"); }

std::vector<Recipe<Metric>> Recommendation::default_metrics() const {
  return {recipe<RecallScore>("recall", {20}), recipe<Ndcg>("ndcg")};
}

std::vector<Recipe<Metric>> TripleCompletion::default_metrics() const {
  return {recipe<Mrr>("mrr"), recipe<Hits>("hits", {1}), recipe<Hits>("hits", {10})};
}

void Ranking::complete(Config& config) const {
  DataOptions& data = config.data;
  const auto* softmax = config.loss.options<SoftmaxLoss>();
  const bool against_all = softmax != nullptr && softmax->over == SoftmaxLoss::Over::all;
  const bool has_layers = !config.model.layers.empty();
  const Recipe<Optimizer>& optimizer = config.optimizer;
  const bool is_built_in = optimizer.options<Adam>() != nullptr || optimizer.options<AdamW>() != nullptr ||
                           optimizer.options<Adagrad>() != nullptr || optimizer.options<Sgd>() != nullptr;
  data.ranking = {interactions(), has_layers, against_all,
                  is_built_in && !against_all && (!has_layers || data.samples_neighbors)};
  const auto* sgd = optimizer.options<Sgd>();
  if (optimizer.options<Adagrad>() != nullptr || (sgd != nullptr && sgd->momentum == 0)) data.ranking.copies = 1;
  check_keys_have_a_meaning(data);
  if (against_all && data.samples_neighbors)
    fail(
        "sampler: a softmax over all candidates reads the whole graph. Remove the sampler, or set loss.over to "
        "negatives.");

  // A time that the links have is the one to split them by.
  std::optional<std::string> time = data.edges ? data.edges->time : std::nullopt;
  for (const auto& [name, table] : data.tables) {
    if (table.time && !table.edge.empty()) time = table.time->column;
  }
  if (time && !data.split) data.split = SplitOptions();
  if (time && !data.split->time && data.split->files.empty()) data.split->time = std::move(time);
}

PreparedData Ranking::prepare(const Dataset& dataset, const DataOptions& given, Schema schema, bool fits,
                              uint64_t seed) const {
  const DataOptions options = own_options(given);
  const RankedData data(dataset, options);
  const std::vector<std::string> relations = fits ? data.relation_names() : schema.ranking->relations;
  if (options.undirected && data.first_candidate > 0)
    warn("data.undirected does nothing, since sources and targets are two sets. For one, set data.bipartite to false.");
  const Tensor parts = split_links(dataset, options, seed);
  const LongVector<RankedLink> links = data.links(parts, relations);
  if (fits) schema.split_hash = hash_of_split(parts);

  QueryLists lists(links, data, count_relations(relations));
  std::array held_out{HeldOutLinks(links, val_part, data.has_triples, lists),
                      HeldOutLinks(links, test_part, data.has_triples, lists)};
  const RankingInputs inputs(data, links, options, schema, fits, lists.pools());
  const auto examples_of = [&](const HeldOutLinks& own) {
    return ranked_rows(inputs.graph, to_tensor(own.ends).view({-1, 2}), to_tensor(own.queries).unsqueeze(1),
                       inputs.names);
  };
  PreparedData prepared{
      std::move(schema),
      inputs.shape,
      inputs.graph,
      data.order,
      training_links(inputs.graph, links_to_train_on(links), count_relations(relations), options, inputs.names),
      examples_of(held_out[0]),
      examples_of(held_out[1]),
      hash_of_split(parts)};
  prepared.baseline = std::make_shared<Baseline>(Baseline{
      "popularity", [held_out = std::move(held_out), lists = std::move(lists),
                     popularity = Popularity(links, data.first_candidate, data.graph.num_nodes())](
                        Part part, int64_t number, std::span<const double> /*target*/, std::span<double> outputs) {
        held_out.at(part - val_part).rank_by(popularity, lists, number, outputs);
      }});
  return prepared;
}

void Ranking::check_job(const Config& config, const PreparedData& data, const std::string& /*dataset*/) const {
  const int64_t in_a_pack = data.train->share_a_graph() ? config.batch.size.limit(data.train->count(), *data.train) : 1;
  check_headroom(16 * static_cast<double>(in_a_pack) * static_cast<double>(config.data.negatives), "data.negatives",
                 "the negatives of one step", "Lower it, or batch.size");
  const DataOptions usual;
  if (config.data.ranking.against_all &&
      (config.data.negatives != usual.negatives || config.data.negatives_from != usual.negatives_from))
    warn("a softmax over all candidates draws no negatives. To use them, set loss.over to negatives.");
}

}  // namespace graphfit
