#include "tasks/forecasting/forecasting.h"

#include "core/fail.h"
#include "core/tensors.h"
#include "data/encoding/transformed.h"
#include "data/examples/example_sets.h"
#include "data/preparation/baseline.h"
#include "data/preparation/preparation.h"
#include "data/sequences/sequence_columns.h"
#include "data/splits/split_rules.h"
#include "data/time/series.h"
#include "tasks/forecasting/window_examples.h"

namespace graphfit {
namespace {

/// int8 [steps] Fold k of K tests on block k + 1 of K + 1, and has what comes before for training and validation.
Tensor split_in_time(const TimeSeries& series, const std::optional<SplitOptions>& given) {
  if (given && given->group)
    fail("data.split.group: a series is split in time. Give fractions, folds or a split column.");
  if (given && given->time) {
    if (!series.times.defined())
      fail("data.split.time: {} has no column \"{}\". Correct it, or give only fractions.", series.statics.name,
           *given->time);
    if (at::diff(series.times.slice(0, 2)).lt(0).any().item<bool>())
      fail("data.split.time: \"{}\" must rise from row to row. Sort the table by it.", *given->time);
    return split_by_time(series.times, at::zeros({series.steps()}, at::kInt), *given);
  }
  if (!given && series.own_split.defined()) {
    if (at::diff(series.own_split.masked_select(series.own_split.ge(0))).lt(0).any().item<bool>()) {
      fail(
          "{}: its split column does not run train, val, test in time, so training would see the future. Set "
          "data.split to ignore it.",
          series.statics.name);
    }
    return series.own_split;
  }
  const SplitOptions options = given.value_or(SplitOptions{});
  if (!options.file.empty())
    fail("data.split.file: a series is split in time. Give fractions, folds or a split column.");
  std::array<double, 3> ends{options.train, options.train + options.val, options.train + options.val + options.test};
  if (options.folds) {
    const double block = 1 / static_cast<double>(*options.folds + 1);
    const double past = block * static_cast<double>(options.fold.value_or(0) + 1);
    ends = {past * (1 - options.val), past, past + block};
  }
  Tensor split = at::full({series.steps()}, -1, at::kChar);
  for (const Part part : {test_part, val_part, train_part})
    split.slice(0, 0, std::llround(ends.at(part) * static_cast<double>(series.steps()))).fill_(static_cast<int>(part));
  return split;
}

std::vector<std::string> series_named(const TimeSeries& series, const std::vector<std::string>& names,
                                      std::string_view key) {
  std::vector<std::string> found;
  found.reserve(names.size());
  for (const std::string& name : names) found.push_back(series.find(name, key));
  return found;
}

void fit_forecast(Schema& schema, const TimeSeries& series, const DataOptions& options, const Tensor& split,
                  const TrainingRows& training) {
  const Tensor is_training = split.eq(static_cast<int>(train_part)).repeat({series.statics.graph.num_nodes()});
  const auto fitted = [&](std::vector<std::string> names) {
    Schema::Sequence sequence{std::move(names), Tokens::numbers};
    const Tensor steps = series.channels(sequence.columns);
    fit_channels(sequence, steps, is_training, options.scaling);
    for (const int64_t blank : to_vector<int64_t>((steps.isnan() | ~is_training.unsqueeze(1)).all(0).nonzero()))
      warn(fmt::format("the series \"{}\" is blank throughout the training part.", sequence.columns[blank]));
    return sequence;
  };

  const bool has_own_targets =
      options.target != DataOptions().target || std::ranges::count(series.names, options.target[0]) > 0;
  const Schema::Sequence targets =
      fitted(has_own_targets ? series_named(series, options.target, "data.target") : series.names);
  for (size_t i = 0; i < targets.columns.size(); ++i) {
    const Column column{targets.columns[i]};
    schema.targets.push_back({column, {targets.shifts[i]}, {targets.scales[i]}});
  }

  if (!options.skewed.empty())
    fail("data.skewed: is for features, and a series is scaled by data.scaling. Remove the key.");
  // `data.features` may name series beside the columns that stay the same.
  DataOptions of_statics{.features = options.features};
  std::vector<std::string> inputs = series.names;
  if (options.features) {
    inputs.clear();
    std::erase_if(*of_statics.features, [&](const std::string& name) {
      if (series.statics.find(Level::node, name) != nullptr || series.statics.find(Level::edge, name) != nullptr)
        return false;
      inputs.push_back(series.find(name, "data.features"));
      return true;
    });
    if (inputs.empty()) inputs = targets.columns;
  }
  for (const SequenceOptions& encoder : options.sequences) {
    if (encoder.tokens.value_or(Tokens::numbers) != Tokens::numbers || encoder.max_length)
      fail("model.encoder: in forecasting it reads numbers, as many as data.window. Remove tokens and max_length.");
    schema.sequences.push_back(
        fitted(encoder.input.empty() ? inputs : series_named(series, encoder.input, "model.encoder")));
  }
  schema.features = choose_features(series.statics, of_statics, schema, training);
}

Tensor target_channels(const TimeSeries& series, const Schema& schema) {
  std::vector<std::string> names;
  names.reserve(schema.targets.size());
  for (const Schema::Feature& target : schema.targets) names.push_back(target.column.name);
  return series.channels(names);
}

/// The graph, with each series as the window from `first_step`.
Transformed windowed(const TimeSeries& series, const DataOptions& options, Schema& schema, const TrainingRows& training,
                     int64_t first_step) {
  const Graph& graph = series.statics.graph;
  Attributes attributes = encode_features(series.statics, schema, options.repair);
  const Tensor starts = at::arange(graph.num_nodes()) * series.steps() + first_step;
  for (size_t i = 0; i < schema.sequences.size(); ++i) {
    attributes.node[attribute::sequence(i)] = at::stack({starts, at::full_like(starts, options.window)}, 1);
    attributes.pools[attribute::sequence(i)] =
        scaled_channels(schema.sequences[i], series.channels(schema.sequences[i].columns));
  }
  if (options.forecast == Forecast::change) {
    std::vector<double> shifts;
    shifts.reserve(schema.targets.size());
    for (const Schema::Feature& target : schema.targets) shifts.push_back(target.means.at(0));
    attributes.node[attribute::last_value] =
        last_known_values(target_channels(series, schema), starts, options.window, shifts);
  }
  return transform(graph.with_attributes(std::move(attributes)), options, training, schema.transforms, false);
}

DataShape forecast_shape(const Transformed& data, const Schema& schema, const DataOptions& options) {
  DataShape shape = shape_of(data, schema);
  shape.horizon = options.horizon;
  shape.predicts_change = options.forecast == Forecast::change;
  return shape;
}

}  // namespace

PreparedData Forecasting::prepare(const Dataset& dataset, const DataOptions& options, Schema schema, bool fits,
                                  uint64_t /*seed*/) const {
  if (options.sequences.empty() && schema.sequences.empty())
    fail("task: forecasting needs model.encoder to read each window, such as {{type: gru, width: 64}}.");
  const TimeSeries series = as_series(dataset, options);
  const Graph& graph = series.statics.graph;
  const Tensor split = split_in_time(series, options.split);
  const TrainingRows training = training_rows(graph, Level::node, at::ones({graph.num_nodes()}, at::kBool));
  if (fits) fit_forecast(schema, series, options, split, training);

  const Transformed data = windowed(series, options, schema, training, 0);  // a pack moves the window in time

  if (fits) schema.split_hash = hash_of_split(split);
  if (fits && !options.adjacency.empty()) schema.series_order = dataset.node_ids;
  DataShape shape = forecast_shape(data, schema, options);
  const Windows windows{
      data.graph,      target_channels(series, schema), shape.output_means, series.steps(), options.window,
      options.horizon, node_names(series.statics, data)};
  const auto part = [&](Part which) { return window_examples(windows, split.eq(static_cast<int>(which))); };
  PreparedData prepared{std::move(schema), std::move(shape), data.graph,      data.node_rows,
                        part(train_part),  part(val_part),   part(test_part), hash_of_split(split)};
  prepared.baseline = std::make_shared<Baseline>(Baseline{"last_value"});
  if (fits && prepared.train->count() == 0) {
    fail(
        "{}: a window of {} and a horizon of {} need {} steps, but the training part has {} of the {}. Shorten "
        "data.window, or give data.split fewer folds or more to train on.",
        dataset.name, options.window, options.horizon, options.window + options.horizon,
        split.eq(static_cast<int>(train_part)).sum().item<int64_t>(), series.steps());
  }
  for (const auto& [which, examples] : {std::pair(val_part, prepared.val), {test_part, prepared.test}}) {
    const auto steps = split.eq(static_cast<int>(which)).sum().item<int64_t>();
    if (steps == 0 || examples->count() > 0) continue;
    warn(
        fmt::format("the {} part gives no scores: its {} steps hold no horizon of {} with a value. Shorten "
                    "data.horizon, or change data.split.",
                    which == val_part ? "validation" : "test", steps, options.horizon));
  }
  return prepared;
}

Unlabelled Forecasting::prepare_unlabelled(const Dataset& dataset, const DataOptions& options, Schema schema,
                                           const UnlabelledOptions& wanted) const {
  if (wanted.embeddings) fail("a forecasting run gives no embeddings.");
  if (wanted.part) refuse_part(schema);
  const TimeSeries series = as_series(dataset, options);
  if (series.steps() < options.window)
    fail("{}: has {} steps, but the model reads the last {}.", dataset.name, series.steps(), options.window);
  const int64_t nodes = series.statics.graph.num_nodes();
  const Transformed data =
      windowed(series, options, schema, training_rows(series.statics.graph, Level::node, at::ones({nodes}, at::kBool)),
               series.steps() - options.window);
  DataShape shape = forecast_shape(data, schema, options);
  const Tensor rows = data.node_rows.defined() ? data.node_rows : at::arange(nodes);
  const auto examples = next_window_examples(data.graph, options.horizon);
  return {{std::move(schema), std::move(shape), data.graph, data.node_rows, examples, examples, examples},
          series.statics.graph.num_nodes() == dataset.graph.num_nodes() ? Level::node : Level::graph,
          rows.repeat_interleave(options.horizon),
          {},
          /*are_steps=*/true};
}

}  // namespace graphfit
