#include "data/encoding/encoding.h"

#include "core/fail.h"
#include "core/headroom.h"
#include "core/tensors.h"
#include "core/text.h"
#include "data/columns/categories.h"
#include "data/columns/columns.h"
#include "data/columns/sparse_columns.h"
#include "data/encoding/calendar.h"
#include "data/encoding/numbers.h"

namespace graphfit {
namespace {

Tensor encode_categorical(const Dataset& dataset, const Column& wanted) {
  const Categories found = categorize(dataset, require_column(dataset, wanted));
  Tensor codes = recode(found, wanted.categories);
  if (const auto unseen = (codes.lt(0) & found.codes.ge(0)).sum().item<int64_t>(); unseen > 0) {
    warn(fmt::format("column \"{}\" has {} that the run's own data did not have; they count as blank.", wanted.name,
                     counted(unseen, "value")));
  }
  return codes;
}

/// For columns that other tools write with a meaning of their own.
void warn_of_odd_feature(const Dataset& dataset, const Column& column, const DataOptions& options) {
  const auto is_its_type = [&](const auto& given) { return is_named(column, given.first); };
  if (column.type == ColumnType::numeric && is_named_like_an_id(column.name) &&
      std::ranges::none_of(options.types, is_its_type) && holds_whole_numbers(dataset.values(column))) {
    warn(
        fmt::format("column \"{0}\" is named like ids, but is read as a quantity. Set data.types.{0} to categorical, "
                    "or list it in data.exclude.",
                    column.name));
  }
  if (is_named(column, "train_mask")) {
    warn(
        "the column train_mask is a feature here, and not a split. Write a column named split, with train, val and "
        "test.");
  }
}

/// Nothing unless that is a sparse column, and all the numbers that nodes have, as they are.
std::optional<SparseRows> as_sparse_features(const Dataset& dataset, const Schema& schema,
                                             const Schema::Feature& feature) {
  const Column& column = require_column(dataset, feature.column);
  if (!is_sparse(dataset, column)) return std::nullopt;
  SparseRows sparse = SparseRows::of(dataset.graph, column.name).value();
  const auto gives_numbers = [](const Schema::Feature& own) {
    return own.column.level == Level::node && own.column.type != ColumnType::categorical;
  };
  if (std::ranges::count_if(schema.features, gives_numbers) == 1 && feature.unit == 0 && feature.origin == 0 &&
      !feature.flags_blanks && sparse.width == std::ssize(feature.means))
    return sparse;
  check_headroom(sparse.dense_bytes(), "data.features", fmt::format("column \"{}\" with all its zeros", column.name),
                 "It stays sparse if it is the only numeric one, and not in data.skewed");
  return std::nullopt;
}

}  // namespace

TrainingRows training_rows(const Graph& graph, Level level, const Tensor& is_training, bool with_edges) {
  const Graph structure = graph.with_attributes({});
  Tensor of_nodes = level == Level::graph ? is_training.index_select(0, structure.node_graphs()) : is_training;
  if (level == Level::edge) {
    of_nodes = at::zeros({graph.num_nodes()}, at::kBool);
    for (const Tensor& ends : {structure.incoming().indices, structure.edge_targets()})
      of_nodes.index_fill_(0, ends.masked_select(is_training).to(at::kLong), true);
  }
  Tensor of_edges = level == Level::edge ? is_training : Tensor();
  if (level != Level::edge && with_edges) of_edges = of_nodes.index_select(0, structure.edge_targets());
  return {of_nodes, of_edges, level == Level::graph ? is_training : at::ones({graph.num_graphs()}, at::kBool)};
}

std::vector<Schema::Feature> all_targets(const Schema& schema) {
  std::vector<Schema::Feature> targets = schema.targets;
  for (const Schema& head : schema.heads) std::ranges::copy(head.targets, std::back_inserter(targets));
  return targets;
}

std::vector<Schema::Feature> choose_features(const Dataset& dataset, const DataOptions& options, const Schema& schema,
                                             const TrainingRows& training) {
  std::vector<std::string> typed;
  for (const auto& [name, type] : options.types) {
    if (name != "*") typed.push_back(name);
  }
  check_columns_exist(dataset, typed, "data.types");
  if (options.features) check_columns_exist(dataset, *options.features, "data.features");
  const Level level = schema.task->level();
  const bool has_targets = !schema.targets.empty();
  std::vector<Schema::Feature> of_heads = all_targets(schema);
  if (has_targets) of_heads.clear();
  if (!has_targets && options.target != DataOptions().target)
    check_columns_exist(dataset, options.target, "data.target");
  std::vector<Schema::Feature> features;
  const std::set<std::string> named = in_lower_case(options.features.value_or(std::vector<std::string>()));
  for (const Column& column : dataset.columns) {
    const auto is_among = [&](const std::vector<std::string>& names) { return graphfit::is_among(column.name, names); };
    const bool listed = named.contains(lower_case(column.name));
    const ColumnType type = type_of(column, options);
    // A node column named like a graph target is usually that target, repeated on each row.
    const bool is_target =
        (is_among(options.target) && ((has_targets && column.level == level) || !listed)) ||
        std::ranges::any_of(of_heads, [&](const Schema::Feature& target) {
          return is_named(column, target.column.name) && (target.column.level == column.level || !listed);
        });
    const bool is_encoded =
        column.level == Level::node && std::ranges::any_of(options.sequences, is_among, &SequenceOptions::input);
    if (is_among(options.exclude) && (listed || is_encoded || (is_target && has_targets && column.level == level)))
      fail("data.exclude: \"{}\" is also named as {}. Remove one.", column.name, is_target ? "the target" : "an input");
    if ((listed && is_encoded) || is_among(options.exclude)) continue;
    const bool out_of_reach = column.level == Level::graph && level != Level::graph;
    if (listed && is_target) fail("data.features: \"{}\" is the target, so it cannot be a feature.", column.name);
    if (listed && out_of_reach)
      fail("data.features: \"{}\" is a graph column, which only graph tasks read.", column.name);
    if (listed && type == ColumnType::series) {
      fail(
          "data.features: \"{0}\" holds series, which model.encoder reads. If they are equally long, data.types.{0} "
          "may be numeric.",
          column.name);
    }
    if (listed && type == ColumnType::text) {
      fail("data.features: \"{0}\" is text. To use each value as a category, set data.types.{0} to categorical.",
           column.name);
    }
    if (options.features ? !listed
                         : is_target || out_of_reach || is_named(column, "split") || holds_sequences(type) ||
                               is_encoded || is_among(options.columns)) {
      if (!options.features && is_target && has_targets && column.level != level) {
        warn(fmt::format(
            "the {} column \"{}\" is named like the target, so it is no feature. List it in data.features to use it.",
            name_of(column.level), column.name));
      }
      continue;
    }
    warn_of_odd_feature(dataset, column, options);
    Schema::Feature& feature = features.emplace_back(Column{column.name, column.level, type});
    const Tensor& is_training = training.at(static_cast<size_t>(column.level));
    if (type != ColumnType::numeric && is_among(options.skewed))
      fail("data.skewed: \"{}\" is {}, and not numeric. Remove it there.", column.name, name_of(type));
    if (type == ColumnType::numeric) {
      fit_numbers(feature, dataset, options, is_training);
    } else if (type == ColumnType::time) {
      fit_calendar(feature, dataset, options, is_training);
    } else {
      feature.column.categories = categorize(dataset, column).names;
    }
  }
  return features;
}

Attributes encode_features(const Dataset& dataset, const Schema& schema, const Repairs& repair) {
  Attributes attributes;
  for (const Level level : {Level::node, Level::edge, Level::graph}) {
    TensorMap& encoded = attributes.at(level);
    std::vector<Tensor> numeric;
    std::vector<Tensor> categorical;
    for (const Schema::Feature& feature : schema.features) {
      if (feature.column.level != level) continue;
      if (feature.column.type == ColumnType::time) {
        numeric.push_back(encode_calendar(dataset, feature));
      } else if (feature.column.type != ColumnType::numeric) {
        Tensor codes = encode_categorical(dataset, feature.column);
        if (is_relation_type(feature)) {
          encoded[attribute::type] = codes;
        } else {
          categorical.push_back(codes.unsqueeze(1));
        }
      } else if (is_edge_weight(feature)) {
        encoded[attribute::weight] = encode_numbers(dataset, feature, repair.blank_numbers).flatten();
      } else if (const auto sparse = as_sparse_features(dataset, schema, feature)) {
        sparse->store(attributes, attribute::numeric);
      } else {
        numeric.push_back(encode_numbers(dataset, feature, repair.blank_numbers));
      }
    }
    // A lone column is shared with the dataset instead of copied.
    if (!numeric.empty()) encoded[attribute::numeric] = numeric.size() == 1 ? numeric[0] : at::cat(numeric, 1);
    if (!categorical.empty())
      encoded[attribute::categorical] = categorical.size() == 1 ? categorical[0] : at::cat(categorical, 1);
  }
  return attributes;
}

bool is_edge_weight(const Schema::Feature& feature) {
  return feature.column.level == Level::edge && is_named(feature.column, attribute::weight) &&
         feature.means.size() == 1;
}

bool is_relation_type(const Schema::Feature& feature) {
  return feature.column.level == Level::edge && is_named(feature.column, attribute::type) &&
         feature.column.type != ColumnType::numeric;
}

}  // namespace graphfit
