#include "app/trained_run.h"

#include "app/pairs_file.h"
#include "core/fail.h"
#include "core/text.h"
#include "data/preparation/related_preparation.h"
#include "data/preparation/task_rules.h"
#include "train/assembly.h"
#include "train/yardsticks/decision.h"

namespace graphfit {
namespace {

/// As text, no cell can be refused.
void ease_unread_columns(ColumnTypes& types, Schema schema, bool reads_targets) {
  if (!reads_targets) schema.targets.clear();
  types = schema.column_types();
  types["*"] = ColumnType::text;
}

bool learns_ids(const Schema& schema) {
  return std::ranges::any_of(schema.features,
                             [](const Schema::Feature& feature) { return feature.column.name == "id"; });
}

}  // namespace

size_t chosen_head(const Config& config, const PredictOptions& options) {
  std::vector<std::string> names;
  std::ranges::transform(config.heads, std::back_inserter(names), &HeadOptions::name);
  if (options.head.empty()) fail("this run has several heads. Choose one with --head: {}.", fmt::join(names, ", "));
  const auto found = std::ranges::find(names, options.head);
  if (found == names.end())
    fail("--head: the run has no head {}. {}", excerpt(options.head), suggest(options.head, names));
  return found - names.begin();
}

Trained with_one_head(Trained run, const PredictOptions& options) {
  if (run.config.heads.empty() && !options.head.empty()) fail("--head: this run has no heads to choose from.");
  check_threshold(run.config.threshold, run.schema, /*is_trained=*/true);
  if (!run.config.heads.empty()) {
    if (options.split) fail("--split: does not go with heads. graphfit evaluate scores the parts of the run.");
    const Schema head = run.schema.heads.at(chosen_head(run.config, options));
    run.config.task = run.schema.task = head.task;
    run.schema.targets = head.targets;
    run.schema.class_counts = head.class_counts;
    run.schema.decision = head.decision;
    if (head.task->level() != Level::graph) run.config.model.readout = ModelOptions().readout;
    run.config.heads.clear();
    run.schema.heads.clear();
  }
  run.weights = [all = std::move(run.weights), has_heads = !options.head.empty(), own = "heads." + options.head + "."] {
    TensorMap weights;
    for (const auto& [name, tensor] : all()) {
      if (name.starts_with(own)) {
        weights[name.substr(own.size())] = tensor;
      } else if (!name.starts_with("loss.") && !name.starts_with("loss_") &&
                 !(has_heads && name.starts_with("heads."))) {
        weights[name] = tensor;
      }
    }
    return weights;
  };
  return run;
}

Trained open_trained(StoredRun& stored, const PredictOptions& options) {
  Schema schema = stored.load_schema();
  if (rules_of(schema.task).reads_series() && stored.config.data.split) {
    // Its column is still no series, but needs no parsing.
    if (const auto column = std::exchange(stored.config.data.split, {})->time)
      stored.config.data.exclude.push_back(*column);
  }
  if (auto& split = stored.config.data.split; schema.ranking && split) {
    for (auto* column : {&split->time, &split->group}) {
      if (const auto name = std::exchange(*column, {})) stored.config.data.exclude.push_back(*name);
    }
  }
  Trained run = with_one_head({stored.config, std::move(schema), [stored] { return stored.load_weights(); }}, options);
  if (options.at && (!run.schema.related || options.split))
    fail("--at: {}.", options.split ? "asks new questions, which are in no part. Leave --split out"
                                    : "is for related tables or edges with times. Leave it out");
  if (auto& examples = stored.config.data.examples; examples && options.at && !examples->file.empty())
    examples = {examples->table};
  if (!rules_of(run.schema.task).reads_series() && !run.config.data.asks_about_links)
    ease_unread_columns(stored.config.data.types, run.schema, options.split.has_value());
  return run;
}

Unlabelled questions_in(const Dataset& dataset, const Trained& run, const PredictOptions& options) {
  check_related(dataset, run.config.data, run.schema, /*fits=*/false);
  if (dataset.graph.num_nodes() == 0) fail("{}: has no nodes.", dataset.name);
  const bool is_on_edges = run.schema.task->level() == Level::edge || run.config.data.asks_about_links;
  if (options.top && (!run.schema.ranking || options.embeddings))
    fail("--top: is for recommendation and triple_completion, and gives no embeddings.");
  if (!options.pairs.empty() && run.schema.ranking)
    fail("--pairs: does not go with {}. To ask about a source, give the data a row with no target.",
         run.schema.task.name());
  if (!options.pairs.empty() && (!is_on_edges || options.embeddings))
    fail("--pairs: is for tasks on links or edges, and gives no embeddings.");
  if (!dataset.is_collection && 2 * dataset.graph.num_edges() < run.schema.edges.value_or(0) &&
      learns_ids(run.schema)) {
    warn(
        fmt::format("{}: has {}, and the run's own graph had {}. The model reads the edges that it is given, so with "
                    "part of that graph its answers are off. "
                    "Give it all of the graph{}.",
                    dataset.name, counted(dataset.graph.num_edges(), "edge"), *run.schema.edges,
                    is_on_edges ? ", and the questions with --pairs" : ""));
  }
  return rules_of(run.schema.task)
      .prepare_unlabelled(dataset, run.config.data, run.schema,
                          {options.embeddings, options.split, static_cast<uint64_t>(run.config.seed[0]),
                           options.pairs.empty() ? Tensor() : read_pairs(options.pairs, dataset, run.config.data),
                           options.at, options.top.value_or(UnlabelledOptions().top)});
}

std::shared_ptr<Model> trained_model(const Trained& run, PreparedData& data) {
  std::shared_ptr<Model> model = make_model(run.config, data);
  load_weights(*model, run.weights());
  freeze(*model);
  return model;
}

}  // namespace graphfit
