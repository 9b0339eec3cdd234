// `predict --top K`: each source's best new targets.

#include "core/fail.h"
#include "core/tensors.h"
#include "core/text.h"
#include "graph/storage.h"
#include "io/scratch.h"
#include "nn/ranking/ranking_head.h"
#include "tasks/ranking/query_lists.h"
#include "tasks/ranking/ranking.h"
#include "tasks/ranking/ranking_examples.h"
#include "tasks/ranking/ranking_inputs.h"

namespace graphfit {
namespace {

/// What a source's list rests on.
enum class Basis : int8_t { learnt, links, features, popularity };

/// The triples with no tail, or else each head with each of its relations; for pairs, every source.
std::vector<RankedLink> questions_about(const RankedData& data, std::span<const RankedLink> links,
                                        const std::vector<std::string>& relations) {
  std::vector<RankedLink> asked = data.questions(relations);
  if (!asked.empty()) return asked;
  const int64_t sources = data.first_candidate > 0 ? data.first_candidate : data.graph.num_nodes();
  for (int32_t source = 0; !data.has_triples && source < sources; ++source) asked.push_back({source, 0, -1, 0});
  for (const RankedLink& link : links) {
    if (link.relation < std::ssize(relations) && (asked.empty() || asked.back().query() != link.query()))
      asked.push_back(link);
  }
  return asked;
}

/// bool [nodes] Whether any column that the model reads has a value.
Tensor have_features(const RankedData& data, const Schema& schema) {
  const Dataset& dataset = data.dataset;
  Tensor found = at::zeros({data.graph.num_nodes()}, at::kBool);
  std::vector<std::string> names;
  names.reserve(schema.features.size());
  for (const Schema::Feature& feature : schema.features) names.push_back(feature.column.name);
  for (const Schema::Sequence& sequence : schema.sequences)
    std::ranges::copy(sequence.columns, std::back_inserter(names));
  for (const std::string& name : names) {
    const Tensor values = dataset.values(*dataset.find(Level::node, name));
    found |= values.is_floating_point() ? ~values.isnan().all(1) : values.ge(0);
  }
  return data.order.defined() ? found.take(data.order) : found;
}

struct TopLists {
  int64_t k;
  std::vector<RankedLink> asked;
  std::vector<Basis> bases;
  std::vector<std::string> ids;  // of the nodes
  std::vector<std::string> relations;
  QueryLists lists;
  Popularity popularity;

  /// `outputs` are the head's, for the questions from `first` on.
  Predictions spell(int64_t first, const Tensor& outputs) const {
    constexpr std::array names{"learnt", "links", "features", "popularity"};
    Predictions part{{}, {}, {"rank", "score"}, {}, {{"basis", {}}}, /*columns_before_labels=*/1};
    if (!relations.empty()) part.context.push_back({"relation", {}});
    std::vector<float> values;
    for (int64_t row = 0; row < outputs.size(0); ++row) {
      const int64_t question = first + row;
      const auto own = elements<const float>(outputs).subspan(row * 3 * k, 3 * k);
      const bool is_cold = bases[question] == Basis::popularity;
      std::vector<int32_t> targets;
      if (is_cold) targets = popularity.best(k, lists.known_of(count_relations(relations) + question));
      for (int64_t i = 0; !is_cold && i < k && own[k + i] >= 0; ++i)
        targets.push_back(
            static_cast<int32_t>(std::llround(own[k + i]) * RankingHead::node_base + std::llround(own[2 * k + i])));
      for (size_t i = 0; i < targets.size(); ++i) {
        part.ids.push_back(ids[asked[question].source]);
        part.labels.push_back(ids[targets[i]]);
        values.insert(values.end(), {static_cast<float>(i + 1),
                                     is_cold ? static_cast<float>(popularity.links_to(targets[i])) : own[i]});
        part.context[0].cells.emplace_back(names.at(static_cast<size_t>(bases[question])));
        if (!relations.empty()) part.context[1].cells.push_back(relations[asked[question].relation]);
      }
    }
    part.values = empty_outside_budget({std::ssize(part.ids), 2}, at::kFloat, /*may_be_a_file=*/false);
    std::ranges::copy(values, part.values.data_ptr<float>());
    return part;
  }
};

}  // namespace

Unlabelled Ranking::prepare_unlabelled(const Dataset& dataset, const DataOptions& given, Schema schema,
                                       const UnlabelledOptions& wanted) const {
  if (wanted.part) refuse_part(schema);
  const DataOptions options = own_options(given);
  const RankedData data(dataset, options);
  const std::shared_ptr<const RankingSchema> ranking = schema.ranking;
  const int64_t nodes = data.graph.num_nodes();
  const int64_t learnt = std::ranges::count(ranking->ids.at(ranking->ids[1].empty() ? 0 : 1), '\n');
  if (const int64_t candidates = nodes - data.first_candidate; 2 * candidates < learnt && !wanted.embeddings) {
    warn(fmt::format("the candidates are the {} in {}, though the run knows {}. Give it all links so far.",
                     counted(candidates, "target"), dataset.name, learnt));
  }
  const LongVector<RankedLink> links = data.links(at::zeros({data.graph.num_edges()}, at::kChar), ranking->relations);
  auto top = std::make_shared<TopLists>(TopLists{std::min(wanted.top, nodes - data.first_candidate),
                                                 questions_about(data, links, ranking->relations),
                                                 {},
                                                 {},
                                                 ranking->relations,
                                                 {links, data, count_relations(ranking->relations)},
                                                 {links, data.first_candidate, nodes}});
  std::vector<int64_t> sources;
  for (const RankedLink& question : top->asked) {
    top->lists.add(question.source, question.relation, test_part);
    sources.push_back(question.source);
  }
  const RankingInputs inputs(data, links, options, schema, /*fits=*/false, top->lists.pools());
  if (wanted.embeddings) {
    Unlabelled all =
        unlabelled_rows(dataset, options, std::move(schema), {inputs.graph, data.order, {}}, Level::node, wanted);
    all.data.shape = inputs.shape;
    return all;
  }

  const Tensor rows = inputs.graph.attribute(Level::node, attribute::vector_row);
  const Tensor& offsets = inputs.graph.incoming().offsets;
  const Tensor has_features = have_features(data, schema);
  for (const int64_t source : sources) {
    const int64_t row = index_at(rows, source);
    top->bases.push_back(row >= 0 && !std::ranges::binary_search(ranking->unlinked, row) ? Basis::learnt
                         : index_at(offsets, source + 1) > index_at(offsets, source)     ? Basis::links
                         : has_features.const_data_ptr<bool>()[source]                   ? Basis::features
                                                                                         : Basis::popularity);
  }
  for (int64_t node = 0; node < nodes; ++node) top->ids.push_back(dataset.id(Level::node, data.dataset_node(node)));

  Unlabelled result{{std::move(schema), inputs.shape, inputs.graph, data.order}, Level::node, to_tensor(sources)};
  const int64_t first_query = count_relations(ranking->relations);
  result.data.train = result.data.val = result.data.test =
      ranked_rows(inputs.graph, result.rows.unsqueeze(1),
                  at::arange(result.rows.numel()).add_(first_query).unsqueeze(1), inputs.names);
  result.lists = {top->k, first_query,
                  [top](int64_t first, const Tensor& outputs) { return top->spell(first, outputs); }};
  return result;
}

}  // namespace graphfit
