#include "tasks/links/link_prediction.h"

#include "core/fail.h"
#include "core/tensors.h"
#include "data/preparation/baseline.h"
#include "graph/storage.h"
#include "io/scratch.h"
#include "tasks/links/link_split.h"
#include "tasks/links/timed_links.h"

namespace graphfit {
namespace {

/// The training edges of a converted dataset are a copy, which should not take the budget that its own edges leave
/// alone.
Graph with_edges_in_files(const Graph& graph) {
  const auto moved = [](const Tensor& own) { return empty_outside_budget(own.sizes(), own.scalar_type()).copy_(own); };
  Attributes attributes = graph.attributes();
  for (auto& [name, values] : attributes.edge) values = moved(values);
  auto storage = std::make_shared<Graph::Storage>();
  storage->incoming = {moved(graph.incoming().offsets), moved(graph.incoming().indices)};
  storage->num_sources = graph.num_nodes();
  storage->graph_offsets = graph.graph_offsets();
  storage->attributes = std::move(attributes);
  storage->is_mapped = true;
  return Graph(std::move(storage));
}

/// Ranks a pair by the product of its ends' degrees in training, and calls it a link above that of two average nodes.
Baseline popularity(const Graph& graph, const Parts& parts) {
  const Tensor degrees =
      (at::bincount(graph.incoming().indices, {}, graph.num_nodes()) + at::diff(graph.incoming().offsets))
          .to(at::kDouble);
  return {"popularity", [parts, logs = to_vector<double>(degrees.log1p() - degrees.mean().log1p())](
                            Part part, int64_t number, std::span<const double> /*target*/, std::span<double> outputs) {
            const auto [source, target] = dynamic_cast<const PairExamples&>(*parts.at(part)).ends(number);
            outputs[0] = logs[source] + logs[target];
          }};
}

}  // namespace

void LinkPrediction::complete(Config& config) const {
  DataOptions& data = config.data;
  data.asks_about_links = data.edges && data.edges->time;
  if (data.asks_about_links) {
    if (!data.split) data.split = SplitOptions();
    if (data.split->folds || data.split->group || !data.split->file.empty() ||
        (data.split->time && data.split->time != data.edges->time))
      fail("data.split: links with data.edges.time are split by that time. Give only train, val and test.");
    data.split->time = data.edges->time;
  }
  if (data.asks_about_links != (level() == Level::node))
    config.task =
        data.asks_about_links ? TaskRecipe(recipe<TimedLinks>(config.task.name())) : TaskRecipe(Task::link_prediction);
}

PreparedData LinkPrediction::prepare(const Dataset& dataset, const DataOptions& options, Schema schema, bool fits,
                                     uint64_t seed) const {
  const LinkSplit links(dataset, options, seed);
  Preparation steps(dataset, options, std::move(schema), links.parts());
  if (fits) steps.fit_inputs();
  Transformed data = steps.transform(links.is_seen());
  if (dataset.graph.storage().is_mapped) data.graph = with_edges_in_files(data.graph);
  const Parts parts = links.examples(data, node_names(dataset, data));
  PreparedData prepared = std::move(steps).finish(parts);
  prepared.graph = data.graph;
  if (!dataset.is_collection) prepared.baseline = std::make_shared<Baseline>(popularity(prepared.graph, parts));
  return prepared;
}

Unlabelled LinkPrediction::prepare_unlabelled(const Dataset& dataset, const DataOptions& options, Schema schema,
                                              const UnlabelledOptions& wanted) const {
  if (wanted.part) refuse_part(schema);
  const Transformed data =
      encode_unlabelled(dataset, options, schema, ~find_non_links(dataset, options.target[0]), /*follows_edges=*/false);
  if (wanted.embeddings) return unlabelled_rows(dataset, options, std::move(schema), data, Level::node, wanted);

  return unlabelled_pairs(dataset, std::move(schema), data, wanted);
}

void LinkPrediction::check_job(const Config& config, const PreparedData& data, const std::string& /*dataset*/) const {
  const Examples& links = *data.train;
  const int64_t in_a_pack = links.share_a_graph() ? config.batch.size.limit(links.count(), links) : 1;
  check_negatives(in_a_pack * (config.data.negatives - 1), "of one step", "Lower it, or batch.size");
  if (config.data.hide_step_links && links.level() == Level::graph)
    fail("data.hide_step_links: would hide all of a graph's links, since a step takes whole graphs. Remove it.");
  if ((!links.samples_neighbors() && !config.data.hide_step_links) || config.batch.size.fills()) return;
  const int64_t hidden = config.batch.size.limit(links.count(), links);
  if (2 * hidden <= links.count()) return;
  warn(
      fmt::format("a step's links are hidden from it, and a step has {} of the {} training links, so the model "
                  "sees few edges or none. Set batch.size to about {}.",
                  hidden, links.count(), links.count() / 10 + 1));
}

void LinkPrediction::write_predictions(Predictions& predictions, const Schema& schema) const {
  const Schema::Feature link{.column = {"link"}, .means = {0}};
  if (schema.decision) predictions.values = predictions.values * schema.decision->slope + schema.decision->shift;
  MultiLabel::write_predictions(predictions, {schema.task, {link}});
}

}  // namespace graphfit
