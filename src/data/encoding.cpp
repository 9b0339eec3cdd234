#include "data/encoding.h"

#include "core/fail.h"
#include "core/tensors.h"
#include "core/text.h"
#include "data/categories.h"

namespace graphfit {
namespace {

std::vector<std::string> column_names(const Dataset& dataset, std::optional<Level> level = std::nullopt) {
  std::vector<std::string> names;
  for (const Column& column : dataset.columns) {
    if (column.level == level.value_or(column.level)) names.push_back(column.name);
  }
  return names;
}

const Column& require_column(const Dataset& dataset, const Column& wanted) {
  if (const Column* column = dataset.find(wanted.level, wanted.name)) return *column;
  fail("{}: has no {} column \"{}\", which the model was trained with. {}", dataset.name, name_of(wanted.level),
       wanted.name, suggest(wanted.name, column_names(dataset, wanted.level)));
}

bool is_named(const Column& column, std::string_view name) { return lower_case(column.name) == lower_case(name); }

void check_columns_exist(const Dataset& dataset, const std::vector<std::string>& names, std::string_view key) {
  for (const std::string& name : names) {
    if (std::ranges::none_of(dataset.columns, [&](const Column& column) { return is_named(column, name); })) {
      fail("{}: {} has no column \"{}\". {}", key, dataset.name, name, suggest(name, column_names(dataset)));
    }
  }
}

/// The type in `data.types`, which also applies to formats that store their own.
ColumnType type_of(const Column& column, const DataOptions& options) {
  for (const auto& [name, type] : options.types) {
    if (is_named(column, name)) return type;
  }
  return column.level == Level::edge && is_named(column, attribute::type) ? ColumnType::categorical : column.type;
}

/// [rows, width], with NaN for blanks.
Tensor numbers_of(const Dataset& dataset, const Column& column) {
  if (column.type == ColumnType::numeric) return dataset.values(column);
  std::vector<double> numbers{NAN};
  for (const std::string& name : column.categories) {
    const auto number = parse_real(name);
    if (!number) fail("{}: column \"{}\" must be numeric, but holds {}.", dataset.name, column.name, excerpt(name));
    numbers.push_back(*number);
  }
  return to_tensor(numbers).index_select(0, dataset.values(column) + 1).unsqueeze(1);
}

/// One pass in float64, with no copy of a large matrix. `is_counted` may be undefined.
std::vector<double> finite_means(const Tensor& values, const Tensor& is_counted) {
  const int64_t width = values.size(1);
  std::vector<double> sums(width);
  std::vector<double> counts(width);
  const bool* counted_rows = is_counted.defined() ? is_counted.const_data_ptr<bool>() : nullptr;
  AT_DISPATCH_FLOATING_TYPES(values.scalar_type(), "finite_means", [&] {
    const auto* row = values.const_data_ptr<scalar_t>();
    for (int64_t i = 0; i < values.size(0); ++i, row += width) {
      if (counted_rows != nullptr && !counted_rows[i]) continue;
      for (int64_t c = 0; c < width; ++c) {
        sums[c] += std::isfinite(row[c]) ? row[c] : 0;
        counts[c] += std::isfinite(row[c]) ? 1 : 0;
      }
    }
  });
  for (int64_t c = 0; c < width; ++c) sums[c] /= std::max(counts[c], 1.0);
  return sums;
}

Tensor encode_numeric(const Dataset& dataset, const Schema::Feature& feature) {
  const Column& column = require_column(dataset, feature.column);
  Tensor values = numbers_of(dataset, column).to(at::kFloat);
  if (values.size(1) != std::ssize(feature.means)) {
    fail("{}: column \"{}\" has {} numbers a row, but the model was trained with {}.", dataset.name, column.name,
         values.size(1), feature.means.size());
  }
  const auto cells = elements<const float>(values);
  if (const auto huge = std::ranges::find_if(cells, [](float cell) { return std::isinf(cell); }); huge != cells.end()) {
    fail("{}: column \"{}\" is infinite, or too large for float32, at {} {}. Correct it, or leave it blank.",
         dataset.name, column.name, name_of(column.level),
         dataset.id(column.level, (huge - cells.begin()) / values.size(1)));
  }
  const int64_t blanks = std::ranges::count_if(cells, [](float cell) { return std::isnan(cell); });
  if (blanks == 0) return values;
  warn(fmt::format("column \"{}\" has {}; the training mean stands in.", column.name, counted(blanks, "blank")));
  return at::where(values.isnan(), to_tensor(feature.means).to(at::kFloat), values);
}

Tensor encode_categorical(const Dataset& dataset, const Column& wanted) {
  const Categories found = categorize(dataset, require_column(dataset, wanted));
  Tensor codes = recode(found, wanted.categories);
  if (const auto unseen = (codes.lt(0) & found.codes.ge(0)).sum().item<int64_t>(); unseen > 0) {
    warn(fmt::format("column \"{}\" has {} that training never saw; they count as blank.", wanted.name,
                     counted(unseen, "value")));
  }
  return codes;
}

void warn_of_odd_classes(const Column& target) {
  const std::vector<std::string>& classes = target.categories;
  if (classes.size() > 2 && classes[0] == "-1") {
    warn(fmt::format("column \"{}\" has -1 among its classes. If that means unlabelled, leave those cells blank.",
                     target.name));
  }
  std::map<std::string, std::string_view> spellings;
  for (const std::string& name : classes) {
    const auto [first, is_new] = spellings.try_emplace(lower_case(name), name);
    if (!is_new)
      return warn(fmt::format("the classes {} and {} differ only in letter case, and count as two.",
                              excerpt(first->second), excerpt(name)));
  }
}

/// For columns that other tools write with a meaning of their own.
void warn_of_odd_feature(const Column& column, const DataOptions& options) {
  if (is_named(column, "train_mask")) {
    warn(
        "the column train_mask is a feature here, and not a split. Write a column named split, with train, val and "
        "test.");
  }
  if (column.level == Level::edge && !options.undirected &&
      std::ranges::count(column.categories, "undirected", lower_case) > 0) {
    warn(fmt::format("the edge column \"{}\" says undirected, but edges are directed unless data.undirected is true.",
                     column.name));
  }
}

}  // namespace

Column choose_target(const Dataset& dataset, const DataOptions& options, Task task) {
  const Level level = level_of(task);
  if (level == Level::graph && !dataset.is_collection) {
    fail("task: {} needs many graphs, but {} is one. Use node_classification, or add a graph column and graphs.csv.",
         name_of(task), dataset.name);
  }
  const Column* column = dataset.find(level, options.target);
  if (column == nullptr) {
    const Level other = level == Level::graph ? Level::node : Level::graph;
    fail(
        "data.target: {} has no {} column \"{}\". {}", dataset.name, name_of(level), options.target,
        dataset.find(other, options.target) != nullptr
            ? fmt::format("It has a {0} column of that name; did you mean the task {0}_classification?", name_of(other))
            : suggest(options.target, column_names(dataset, level)));
  }
  Column target{column->name, level, ColumnType::categorical, categorize(dataset, *column).names};
  if (type_of(*column, options) == ColumnType::numeric) {
    for (const std::string& name : target.categories) {
      if (parse_integer(name)) continue;
      fail(
          "data.target: column \"{0}\" holds {1}, which looks like a measurement and not a class. If it is one, set "
          "data.types.{0} to categorical.",
          target.name, name);
    }
  }
  warn_of_odd_classes(target);
  return target;
}

Tensor encode_labels(const Dataset& dataset, const Column& target) {
  const Categories found = categorize(dataset, require_column(dataset, target));
  Tensor labels = recode(found, target.categories);
  if (const Tensor unknown = (labels.lt(0) & found.codes.ge(0)).nonzero(); unknown.numel() > 0) {
    const auto row = unknown[0].item<int64_t>();
    const std::string& name = found.names[found.codes[row].item<int32_t>()];
    fail("{}: {} {} has the class {}, which the model does not know. Its classes are {}.", dataset.name,
         name_of(target.level), dataset.id(target.level, row), excerpt(name),
         excerpt(fmt::format("{}", fmt::join(target.categories, ", "))));
  }
  return labels;
}

std::vector<Schema::Feature> choose_features(const Dataset& dataset, const DataOptions& options, const Column& target,
                                             const Tensor& is_training) {
  for (const auto& [name, type] : options.types) check_columns_exist(dataset, {name}, "data.types");
  if (options.features) check_columns_exist(dataset, *options.features, "data.features");
  const Graph structure = dataset.graph.with_attributes({});
  const auto training_rows = [&](Level level) {
    if (level == target.level) return is_training;
    Tensor of_nodes = target.level == Level::node ? is_training : is_training.index_select(0, structure.node_graphs());
    return level == Level::node ? of_nodes : of_nodes.index_select(0, structure.edge_targets());
  };

  std::vector<Schema::Feature> features;
  for (const Column& column : dataset.columns) {
    const bool listed = options.features && std::ranges::any_of(*options.features, [&](const std::string& name) {
                          return is_named(column, name);
                        });
    const ColumnType type = type_of(column, options);
    // A node column named like a graph target is usually that target, repeated on each row.
    const bool is_target = is_named(column, target.name) && (column.level == target.level || !listed);
    const bool out_of_reach = column.level == Level::graph && target.level != Level::graph;
    if (listed && is_target) fail("data.features: \"{}\" is the target, so it cannot be a feature.", column.name);
    if (listed && out_of_reach)
      fail("data.features: \"{}\" is a graph column, which only graph tasks read.", column.name);
    if (listed && type == ColumnType::text) {
      fail("data.features: \"{0}\" is text. To use each value as a category, set data.types.{0} to categorical.",
           column.name);
    }
    if (options.features ? !listed
                         : is_target || out_of_reach || is_named(column, "split") || type == ColumnType::text) {
      if (!options.features && is_target && column.level != target.level) {
        warn(fmt::format(
            "the {} column \"{}\" is named like the target, so it is no feature. List it in data.features to use it.",
            name_of(column.level), column.name));
      }
      continue;
    }
    warn_of_odd_feature(column, options);
    Schema::Feature& feature = features.emplace_back(Column{column.name, column.level, type});
    if (type == ColumnType::numeric) {
      feature.means = finite_means(numbers_of(dataset, column), training_rows(column.level));
    } else {
      feature.column.categories = categorize(dataset, column).names;
    }
  }
  return features;
}

Attributes encode_features(const Dataset& dataset, const Schema& schema) {
  Attributes attributes;
  for (const Level level : {Level::node, Level::edge, Level::graph}) {
    TensorMap& encoded = attributes.at(level);
    std::vector<Tensor> numeric;
    std::vector<Tensor> categorical;
    for (const Schema::Feature& feature : schema.features) {
      if (feature.column.level != level) continue;
      if (feature.column.type != ColumnType::numeric) {
        Tensor codes = encode_categorical(dataset, feature.column);
        if (is_relation_type(feature)) {
          encoded[attribute::type] = codes;
        } else {
          categorical.push_back(codes.unsqueeze(1));
        }
      } else if (is_edge_weight(feature)) {
        encoded[attribute::weight] = encode_numeric(dataset, feature).flatten();
      } else {
        numeric.push_back(encode_numeric(dataset, feature));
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
