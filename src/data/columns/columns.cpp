#include "data/columns/columns.h"

#include "core/fail.h"
#include "core/tensors.h"
#include "core/text.h"
#include "graph/storage.h"
#include "io/file_set.h"

namespace graphfit {

std::vector<std::string> column_names(const Dataset& dataset, std::optional<Level> level) {
  std::vector<std::string> names;
  for (const Column& column : dataset.columns) {
    if (column.level == level.value_or(column.level)) names.push_back(column.name);
  }
  return names;
}

bool is_named(const Column& column, std::string_view name) {
  return column.name.size() == name.size() && lower_case(column.name) == lower_case(name);
}

bool is_among(std::string_view name, const std::vector<std::string>& names) {
  return std::ranges::any_of(
      names, [&](const std::string& own) { return own.size() == name.size() && lower_case(own) == lower_case(name); });
}

std::set<std::string> in_lower_case(const std::vector<std::string>& names) {
  std::set<std::string> lower;
  for (const std::string& name : names) lower.insert(lower_case(name));
  return lower;
}

bool is_named_like_an_id(std::string_view name) {
  std::string word = lower_case(name);
  std::ranges::replace_if(word, [](char letter) { return letter == ' ' || letter == '-' || letter == '.'; }, '_');
  const bool is_camel = name.size() > 2 && (name.ends_with("Id") || name.ends_with("ID")) &&
                        word[name.size() - 3] == name[name.size() - 3];
  return word == "id" || word.ends_with("_id") || word.starts_with("id_") || is_camel || word == "userid" ||
         word == "itemid" || word == "txid" || word == "nodeid";
}

void check_columns_exist(const Dataset& dataset, const std::vector<std::string>& names, std::string_view key) {
  const std::set<std::string> known = names.empty() ? std::set<std::string>() : in_lower_case(column_names(dataset));
  for (const std::string& name : names) {
    if (!known.contains(lower_case(name)))
      fail("{}: {} has no column \"{}\". {}", key, dataset.name, name, suggest(name, column_names(dataset)));
  }
}

void check_named_columns(const Dataset& dataset, const DataOptions& options) {
  for (const std::string& name : options.exclude) {
    const bool is_file =
        name.find('.') != std::string::npos && !options.held && FileSet(options.path).has(FileSet::name_of(name));
    if (!is_file) check_columns_exist(dataset, {name}, "data.exclude");
  }
  for (const auto& [name, spellings] : options.missing) {
    if (name != "*") check_columns_exist(dataset, {name}, "data.missing");
  }
  check_columns_exist(dataset, options.skewed, "data.skewed");
}

const Column& require_column(const Dataset& dataset, const Column& wanted) {
  if (const Column* column = dataset.find(wanted.level, wanted.name)) return *column;
  fail("{}: has no {} column \"{}\", which the model was trained with. {}", dataset.name, name_of(wanted.level),
       wanted.name, suggest(wanted.name, column_names(dataset, wanted.level)));
}

ColumnType type_of(const Column& column, const DataOptions& options) {
  if (const auto exact = options.types.find(column.name); exact != options.types.end()) return exact->second;
  for (const auto& [name, type] : options.types) {
    if (is_named(column, name)) return type;
  }
  return column.level == Level::edge && is_named(column, attribute::type) ? ColumnType::categorical : column.type;
}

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

Tensor checked_floats(const Dataset& dataset, const Column& column, const Tensor& values, int64_t width) {
  if (values.size(1) != width) {
    fail("{}: column \"{}\" has {} numbers a row, but the model was trained with {}.", dataset.name, column.name,
         values.size(1), width);
  }
  Tensor floats = values.to(at::kFloat);
  const auto cells = elements<const float>(floats);
  if (const auto huge = std::ranges::find_if(cells, [](float cell) { return std::isinf(cell); }); huge != cells.end()) {
    fail("{}: column \"{}\" is infinite, or too large for float32, at {}. Correct it, or leave it blank.", dataset.name,
         column.name, row_name(dataset, column.level, (huge - cells.begin()) / width));
  }
  return floats;
}

std::string row_name(const Dataset& dataset, Level level, int64_t row) {
  if (level != Level::edge) return name_of(level) + " " + dataset.id(level, row);
  return fmt::format("edge {} > {}", dataset.id(Level::node, index_at(dataset.graph.incoming().indices, row)),
                     dataset.id(Level::node, index_at(dataset.graph.edge_targets(), row)));
}

}  // namespace graphfit
