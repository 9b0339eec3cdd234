#include "tasks/links/link_prediction.h"

#include "core/fail.h"
#include "core/tensors.h"
#include "data/preparation/baseline.h"
#include "tasks/links/link_split.h"

namespace graphfit {
namespace {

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

PreparedData LinkPrediction::prepare(const Dataset& dataset, const DataOptions& options, Schema schema, bool fits,
                                     uint64_t seed) const {
  const LinkSplit links(dataset, options, seed);
  Preparation steps(dataset, options, std::move(schema), links.parts());
  if (fits) steps.fit_inputs();
  const Transformed& data = steps.transform(links.is_seen());
  const Parts parts = links.examples(data, node_names(dataset, data));
  PreparedData prepared = std::move(steps).finish(parts);
  prepared.baseline = std::make_shared<Baseline>(popularity(prepared.graph, parts));
  return prepared;
}

Unlabelled LinkPrediction::prepare_unlabelled(const Dataset& dataset, const DataOptions& options, Schema schema,
                                              const UnlabelledOptions& wanted) const {
  if (wanted.part) refuse_part(schema);
  if (dataset.is_collection) fail("{}: link prediction needs one graph.", dataset.name);
  const Transformed data =
      encode_unlabelled(dataset, options, schema, ~find_non_links(dataset, options.target[0]), /*follows_edges=*/false);
  if (wanted.embeddings) return unlabelled_rows(dataset, options, std::move(schema), data, Level::node, wanted);

  return unlabelled_pairs(dataset, std::move(schema), data, wanted);
}

void LinkPrediction::check_job(const Config& config, const PreparedData& data, const std::string& /*dataset*/) const {
  const Examples& links = *data.train;
  const int64_t in_a_pack = links.share_a_graph() ? config.batch.size.limit(links.count(), links) : 1;
  check_negatives(in_a_pack * (config.data.negatives - 1), "of one step", "Lower it, or batch.size");
  if (!links.samples_neighbors() || config.batch.size.fills()) return;
  const int64_t hidden = config.batch.size.limit(links.count(), links);
  if (2 * hidden <= links.count()) return;
  warn(fmt::format(
      "a step's links are left out of its samples, and a step has {} of the {} training links, so the model "
      "sees few edges or none. Set batch.size to about {}.",
      hidden, links.count(), links.count() / 10 + 1));
}

void LinkPrediction::write_predictions(Predictions& predictions, const Schema& schema) const {
  const Schema::Feature link{.column = {"link"}, .means = {0}};
  if (schema.decision) predictions.values = predictions.values * schema.decision->slope + schema.decision->shift;
  MultiLabel::write_predictions(predictions, {schema.task, {link}});
}

}  // namespace graphfit
