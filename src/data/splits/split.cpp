#include "data/splits/split.h"

#include "core/fail.h"
#include "core/tensors.h"
#include "core/text.h"
#include "data/columns/categories.h"
#include "data/columns/columns.h"
#include "data/related/related_data.h"
#include "data/splits/split_file.h"
#include "data/splits/split_rules.h"
#include "graphfit/core/random.h"

namespace graphfit {
namespace {

/// From a split column that repeats each graph's part on its nodes.
Tensor split_of_graphs(const Dataset& dataset, const Tensor& of_nodes) {
  const auto offsets = to_vector<int64_t>(dataset.graph.graph_offsets());
  std::vector<int8_t> parts(offsets.size() - 1, -1);
  for (int64_t graph = 0; graph < std::ssize(parts); ++graph) {
    const auto own = elements<const int8_t>(of_nodes).subspan(offsets[graph], offsets[graph + 1] - offsets[graph]);
    if (own.empty()) continue;
    parts[graph] = own[0];
    if (std::ranges::count(own, own[0]) == std::ssize(own)) continue;
    fail(
        "{}: the nodes of graph {} are in different parts of the split, but this task takes whole graphs. Put a split "
        "column in graphs.csv, or set data.split.",
        dataset.name, dataset.id(Level::graph, graph));
  }
  return to_tensor(parts);
}

void warn_of_parted_pairs(const Graph& graph, const Tensor& split) {
  const Tensor pairs = pair_of_each_edge(graph);
  const Tensor is_parted = split.ge(0) & largest_by_pair(split, pairs).index_select(0, pairs).ne(split);
  if (const auto count = is_parted.sum().item<int64_t>(); count > 0) {
    warn(
        fmt::format("the split column puts {} in an earlier part than another edge between the same two nodes. Link "
                    "prediction holds all of those out; in other tasks they may give labels away.",
                    counted(count, "edge")));
  }
}

/// The column of `time` or `group`: at the task's level, or else that of whole graphs.
const Column& column_to_split_by(const Dataset& dataset, Level level, const SplitOptions& options) {
  const std::string& name = options.time ? *options.time : *options.group;
  for (const Level at : {level, dataset.is_collection ? Level::graph : level}) {
    if (const Column* column = dataset.find(at, name)) return *column;
  }
  fail("data.split.{}: {} has no {} column \"{}\". {}", options.time ? "time" : "group", dataset.name, name_of(level),
       name, suggest(name, column_names(dataset, level)));
}

Tensor split_as_asked(const Dataset& dataset, Level level, const Tensor& strata, const DataOptions& data,
                      uint64_t seed) {
  const std::optional<SplitOptions>& options = data.split;
  const Graph structure = dataset.graph.with_attributes({});  // keeps derived tensors out of the dataset's cache
  const auto from_graphs = [&](const Tensor& of_graphs) {
    if (level == Level::graph) return of_graphs;
    const Tensor of_nodes = of_graphs.index_select(0, structure.node_graphs());
    return level == Level::node ? of_nodes : of_nodes.index_select(0, structure.edge_targets());
  };
  const Column* column = own_split(dataset, level);
  if (column != nullptr && !options) {
    Tensor split = stored_split(dataset, *column);
    if (column->level != level)
      return from_graphs(column->level == Level::graph ? split : split_of_graphs(dataset, split));
    if (level == Level::edge) warn_of_parted_pairs(structure, split);
    return split;
  }

  const SplitOptions chosen = options.value_or(SplitOptions{});
  check_options(chosen, "data.split");
  if (chosen.last || !chosen.files.empty()) {
    fail("data.split.{}: is for recommendation and triple_completion{}.", chosen.last ? "last" : "files",
         chosen.last ? ". Split by time or at random"
                     : ", where data.path is the folder of those files. Or give the data a split column");
  }
  if (!chosen.file.empty()) {
    if (dataset.is_collection) return from_graphs(split_from_file(dataset, Level::graph, chosen));
    if (level == Level::edge)
      fail("data.split.file: lists nodes or graphs, but this task splits edges. Give the edges a split column.");
    return split_from_file(dataset, level, chosen);
  }
  if (column != nullptr)
    warn(
        fmt::format("data.split replaces the data's own split with {}.", chosen.time ? "one by time" : "a random one"));
  if (chosen.time || chosen.group) {
    const Column& by = column_to_split_by(dataset, level, chosen);
    const Tensor own = by.level == level ? strata : at::zeros({structure.num_graphs()}, at::kInt);
    const Tensor split = chosen.time ? split_by_time(starts_and_times(dataset, by, own, data), own, chosen)
                                     : split_by_group(own, categorize(dataset, by).codes, chosen, seed);
    return by.level == level ? split : from_graphs(split);
  }
  if (dataset.is_collection && level != Level::graph)
    return from_graphs(random_split(at::zeros({structure.num_graphs()}, at::kInt), chosen, seed));
  if (level != Level::edge) return random_split(strata, chosen, seed);
  const Tensor pairs = pair_of_each_edge(structure);
  return random_split(largest_by_pair(strata, pairs), chosen, seed).index_select(0, pairs);
}

/// A model that is to answer the first held-out question cannot have learnt from a label that was not known by then.
Tensor without_late_labels(const Tensor& split, const Tensor& times, double delay) {
  const Tensor trains = split.eq(static_cast<int>(train_part));
  const Tensor held_out = times.masked_select(split.gt(static_cast<int>(train_part)));
  if (held_out.numel() == 0) return split;
  const auto start = held_out.min().item<double>();
  if ((trains & times.gt(start)).any().item<bool>()) {
    warn(
        "the split is not in time order, so the model trains on the future of held-out questions. Use data.split: "
        "{time: COLUMN}.");
    return split;
  }
  if (delay == 0) return split;
  const Tensor is_late = trains & (times + delay).ge(start);
  if (is_late.equal(trains) && trains.any().item<bool>())
    fail(
        "data.label_delay: no training label would be known by the first held-out question. Lower it, or split later.");
  return split.masked_fill(is_late, -1);
}

}  // namespace

std::vector<int32_t> related_rows_of(const Dataset& dataset, Level level, const DataOptions& data) {
  if (data.split && data.split->group) {
    const Column* column = dataset.find(dataset.is_collection ? Level::graph : level, *data.split->group);
    return column != nullptr ? to_vector<int32_t>(categorize(dataset, *column).codes) : std::vector<int32_t>();
  }
  if (level != Level::edge || dataset.is_collection) return {};
  const bool are_listed = dataset.edge_places.defined() && dataset.edge_places.numel() == dataset.graph.num_edges();
  return to_vector<int32_t>(are_listed ? dataset.edge_places.floor_divide(2) : at::arange(dataset.graph.num_edges()));
}

bool splits_by_seed(const Dataset& dataset, Level level, const std::optional<SplitOptions>& options) {
  return options ? !options->seed && options->file.empty() && !options->time
                 : own_split(dataset, level) == nullptr && !has_timed_questions(dataset);
}

std::optional<Part> part_named(std::string_view name) {
  const std::string word = lower_case(name);
  if (word == "train" || word == "training") return train_part;
  if (word == "val" || word == "valid" || word == "validation" || word == "dev") return val_part;
  if (word == "test" || word == "testing") return test_part;
  return std::nullopt;
}

Tensor stored_split(const Dataset& dataset, const Column& column) {
  const Categories categories = categorize(dataset, column);
  std::vector<int8_t> parts{-1};
  for (const std::string& name : categories.names) {
    const std::optional<Part> part = part_named(name);
    if (!part) {
      fail("{}: the split column holds {}. Use train, val, test or a blank, or set data.split to ignore the column.",
           dataset.name, excerpt(name));
    }
    parts.push_back(*part);
  }
  return to_tensor(parts).index_select(0, categories.codes + 1);
}

const Column* own_split(const Dataset& dataset, Level level) {
  for (const Level at : {level, Level::graph, Level::node}) {
    if (at != level && !dataset.is_collection) break;
    if (const Column* column = dataset.find(at, "split")) return column;
  }
  return nullptr;
}

int64_t hash_of_split(const Tensor& split) {
  RandomKey key(0);
  for (const int8_t part : elements<const int8_t>(split)) key = key.with(part + 1);
  return static_cast<int64_t>(key.bits() >> 12U);  // JSON's numbers hold 53 bits
}

Tensor pair_of_each_edge(const Graph& graph) {
  const Tensor sources = graph.incoming().indices.to(at::kLong);
  const Tensor targets = graph.with_attributes({}).edge_targets().to(at::kLong);
  return std::get<1>(at::_unique(at::minimum(sources, targets) * graph.num_nodes() + at::maximum(sources, targets),
                                 /*sorted=*/true, /*return_inverse=*/true));
}

Tensor largest_by_pair(const Tensor& values, const Tensor& pair_of_edge) {
  const int64_t pairs = pair_of_edge.numel() == 0 ? 0 : pair_of_edge.max().item<int64_t>() + 1;
  return at::full({pairs}, -1, values.options()).scatter_reduce_(0, pair_of_edge, values, "amax");
}

Tensor split_rows(const Dataset& dataset, Level level, const Tensor& strata, const DataOptions& data, uint64_t seed) {
  if (!has_timed_questions(dataset)) return split_as_asked(dataset, level, strata, data, seed);
  DataOptions asked = data;
  if (!asked.split && own_split(dataset, level) == nullptr)
    asked.split = {.time = dataset.related->questions.time_column};
  return without_late_labels(split_as_asked(dataset, level, strata, asked, seed), dataset.related->questions.times.utc,
                             parse_duration(data.label_delay.value_or("0")).value_or(0));
}

}  // namespace graphfit
