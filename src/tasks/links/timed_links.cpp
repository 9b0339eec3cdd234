#include "tasks/links/timed_links.h"

#include "core/fail.h"
#include "core/tensors.h"
#include "core/text.h"
#include "data/columns/columns.h"
#include "data/columns/sides.h"
#include "data/preparation/baseline.h"
#include "data/related/questions.h"
#include "graph/storage.h"
#include "tasks/links/link_examples.h"
#include "tasks/links/link_split.h"

namespace graphfit {
namespace {

constexpr const char* is_link_column = "is_link";

/// A dataset's edges in the order of its file, with their times.
class TimedEdges {
 public:
  TimedEdges(const Dataset& dataset, const DataOptions& options) : dataset_(dataset), options_(options) {
    if (dataset.is_collection || dataset.related)
      fail("{}: link prediction in time needs the edges of one graph.", dataset.name);
    const std::string& name = options.edges.value().time.value();
    const Column* column = dataset.find(Level::edge, name);
    if (column == nullptr)
      fail("data.edges.time: {} has no edge column {}. {}", dataset.name, excerpt(name),
           suggest(name, column_names(dataset, Level::edge)));
    const auto [places, edges] = places_of_edges(dataset).sort();
    listed = edges.masked_select(places.remainder(2).eq(0) & ~find_non_links(dataset, options.target[0]).take(edges));
    ends = ends_of_edges(dataset.graph).index_select(0, listed);
    times = times_of(dataset, *column, options.dates);
    times.local = times.utc = times.utc.take(listed);
    if (const Tensor blanks = times.utc.isnan().nonzero(); blanks.numel() > 0)
      fail("data.edges.time: is blank at {}. Fill it in, or remove the row.",
           row_name(dataset, Level::edge, listed[blanks[0][0]].item<int64_t>()));
    for (int64_t edge = 0; edge < listed.numel(); ++edge)
      history_.emplace_back(index_at(ends, 2 * edge), index_at(ends, 2 * edge + 1),
                            times.utc.const_data_ptr<double>()[edge]);
    std::ranges::sort(history_);
  }

  /// float32 [pairs, 4] How often each direction came before, and the logarithm of the time since, or NaN.
  Tensor earlier_edges(const Tensor& pairs, const Tensor& at) const {
    std::vector<float> features;
    for (int64_t row = 0; row < pairs.size(0); ++row) {
      const int64_t* own = pairs.const_data_ptr<int64_t>() + 2 * row;
      const double now = at.const_data_ptr<double>()[row];
      for (const auto& [from, to] : {std::pair(own[0], own[1]), {own[1], own[0]}}) {
        const auto first = std::ranges::lower_bound(history_, Event(from, to, -INFINITY));
        const auto end = std::ranges::lower_bound(history_, Event(from, to, now));
        features.push_back(std::log1p(static_cast<float>(end - first)));
        features.push_back(first == end ? NAN : static_cast<float>(std::log(now - std::get<2>(end[-1]))));
      }
    }
    return to_tensor(features).view({-1, 4});
  }

  /// Related tables whose questions are the `pairs` at those times, with these further columns.
  Dataset ask(const Tensor& pairs, const Tensor& at, DatasetBuilder of_questions) const {
    const int64_t nodes = dataset_.graph.num_nodes();
    Times asked = times;
    asked.local = asked.utc = at;
    DatasetBuilder of_nodes;
    for (const Column& column : dataset_.columns) {
      if (column.level == Level::node && column.name != side_column) of_nodes.add(column, dataset_.values(column));
    }
    DatasetBuilder of_pairs;
    const Tensor earlier = earlier_edges(pairs, at);
    for (int64_t i = 0; const char* name : {"edges", "age", "reversed_edges", "reversed_age"})
      of_pairs.add_numeric(Level::node, name, earlier.select(1, i++));

    RelatedData data{.table_clock = times};
    data.table_clock.utc = data.table_clock.local = Tensor();
    std::string id;
    data.tables.push_back(
        {"nodes", rows_with(std::move(of_nodes), nodes, dataset_.name), "id",
         Keys::of(nodes, [&](int64_t node) -> std::string_view { return id = dataset_.id(Level::node, node); })});
    data.tables.push_back(
        {.name = "pairs", .columns = rows_with(std::move(of_pairs), pairs.size(0), dataset_.name), .times = asked});
    const auto side = [](const Tensor& both, int64_t own) { return both.select(1, own).to(at::kInt).contiguous(); };
    data.relations = {
        {"edges", 0, 0, Adjacency::of_edges(side(ends, 0), side(ends, 1), nodes, times.utc, true)},
        {"edges.reversed", 0, 0, Adjacency::of_edges(side(ends, 1), side(ends, 0), nodes, times.utc, true)},
        {"source", 0, 1, {.sources = side(pairs, 0)}},
        {"target", 0, 1, {.sources = side(pairs, 1)}}};
    data.questions = {
        .table = 1, .file = "questions", .time_column = options_.edges.value().time.value(), .times = asked};
    return dataset_of_questions(std::move(data), rows_with(std::move(of_questions), pairs.size(0), dataset_.name));
  }

  Tensor listed;  ///< int64: the dataset's edges, without added reverses
  Tensor ends;    ///< int64 [edges, 2]
  Times times;

 private:
  using Event = std::tuple<int64_t, int64_t, double>;

  const Dataset& dataset_;
  const DataOptions& options_;
  std::vector<Event> history_;
};

/// int64 [edges * (1 + negatives), 2] Each edge, and then its source with other nodes of its target's side.
Tensor with_negatives(const Dataset& dataset, const Tensor& ends, const DataOptions& options, RandomKey key) {
  const Tensor sides = sides_of(dataset, options.bipartite);
  const std::vector<int64_t> candidates = to_vector<int64_t>(
      sides.defined() ? sides.eq(sides[ends[0][1].item<int64_t>()]).nonzero() : at::arange(dataset.graph.num_nodes()));
  if (candidates.size() < 3) fail("{}: has too few nodes to draw negatives from.", dataset.name);
  check_negatives(ends.size(0) * (options.negatives - 1), "of all edges", "Lower it");
  Tensor pairs = ends.repeat_interleave(1 + options.negatives, 0);
  auto* own = pairs.data_ptr<int64_t>();
  for (int64_t row = 0; row < pairs.size(0); ++row, own += 2) {
    RandomStream random(key.with(row));
    for (const int64_t truth = own[1]; row % (1 + options.negatives) > 0 && (own[1] == truth || own[1] == own[0]);)
      own[1] = candidates[random.below(std::ssize(candidates))];
  }
  return pairs;
}

DataOptions for_questions(DataOptions options) {
  if (!options.transforms.empty()) fail("data.transforms: does not go with data.edges.time. Remove one.");
  options.target = {is_link_column};
  if (options.features)
    options.features->insert(options.features->end(),
                             {"pairs.edges", "pairs.age", "pairs.reversed_edges", "pairs.reversed_age"});
  options.exclude.clear();
  return options;
}

}  // namespace

PreparedData TimedLinks::prepare(const Dataset& dataset, const DataOptions& options, Schema schema, bool fits,
                                 uint64_t seed) const {
  const TimedEdges edges(dataset, options);
  if (dataset.find(Level::edge, "split") != nullptr)
    warn("links with data.edges.time are split by that time, so the column \"split\" is not read.");
  const int64_t each = 1 + options.negatives;
  const uint64_t own_seed = options.split && options.split->seed ? *options.split->seed : seed;
  const Tensor pairs = with_negatives(dataset, edges.ends, options, RandomKey(own_seed).with("negatives"));
  const Tensor at = edges.times.utc.repeat_interleave(each);
  DatasetBuilder labels;
  labels.add_numeric(Level::node, is_link_column, at::arange(at.numel()).remainder(each).eq(0).to(at::kFloat));
  // NOLINTNEXTLINE(bugprone-parent-virtual-call): the questions are labelled rows, with no edges to hold out
  PreparedData data = TaskRules::prepare(edges.ask(pairs, at, std::move(labels)), for_questions(options),
                                         std::move(schema), fits, seed);
  data.shape.scores_links = false;
  // EdgeBank (Poursafaei et al. 2022), which here also counts.
  data.baseline = std::make_shared<Baseline>(
      Baseline{"repeats", [parts = Parts{data.train, data.val, data.test},
                           counts = to_vector<double>(edges.earlier_edges(pairs, at).select(1, 0))](
                              Part part, int64_t number, std::span<const double> /*target*/,
                              std::span<double> outputs) { outputs[0] = counts[parts.at(part)->row(number)] - 0.5; }});
  return data;
}

Unlabelled TimedLinks::prepare_unlabelled(const Dataset& dataset, const DataOptions& options, Schema schema,
                                          const UnlabelledOptions& wanted) const {
  if (wanted.part) refuse_part(schema);
  if (wanted.embeddings) fail("--embeddings: does not go with links in time, where a node has none of its own.");
  if (wanted.at && !wanted.pairs.defined()) fail("--at: needs the pairs to ask about. Name them with --pairs.");
  const TimedEdges edges(dataset, options);
  const Tensor pairs = wanted.pairs.defined() ? wanted.pairs : edges.ends;
  Tensor at = edges.times.utc;
  if (wanted.pairs.defined()) {
    const std::optional<Moment> moment = wanted.at ? edges.times.parse_option(*wanted.at) : std::nullopt;
    if (wanted.at && !moment) fail("--at: {} is no time. Write it like 2024-05-01.", excerpt(*wanted.at));
    at = at::full({pairs.size(0)}, moment ? moment->utc : at.max().item<double>() + 1, at::kDouble);
  }
  const Dataset questions = edges.ask(pairs, at, {});
  // NOLINTNEXTLINE(bugprone-parent-virtual-call): as above
  Unlabelled result = TaskRules::prepare_unlabelled(questions, for_questions(options), std::move(schema), {});
  result.data.shape.scores_links = false;
  result.level = Level::edge;
  result.rows = pairs;
  if (!wanted.pairs.defined()) result.edges = edges.listed;
  return result;
}

}  // namespace graphfit
