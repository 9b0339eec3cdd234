#include "data/tables/records.h"

#include "core/text.h"
#include "io/limits.h"

namespace graphfit {

int64_t GraphRecords::add(Level level, std::array<std::string, 2> ids, int64_t line) {
  const int64_t graph = std::ssize(at(Level::graph).rows) - (level == Level::graph ? 0 : 1);
  if (graph < 0) fail("{}:{}: this {} lies outside any graph.", file_, line, name_of(level));
  at(level).rows.push_back({graph, line, std::move(ids)});
  return std::ssize(at(level).rows) - 1;
}

int64_t GraphRecords::add_graph(std::string id, int64_t line) { return add(Level::graph, {std::move(id)}, line); }
int64_t GraphRecords::add_node(std::string id, int64_t line) { return add(Level::node, {std::move(id)}, line); }

int64_t GraphRecords::add_edge(std::string source, std::string target, bool is_undirected, int64_t line) {
  is_undirected_.push_back(is_undirected);
  return add(Level::edge, {std::move(source), std::move(target)}, line);
}

size_t GraphRecords::note(Level level, const std::string& key, const std::string& value, Kind kind) {
  Records& own = at(level);
  const auto [entry, is_new] = own.key_numbers.try_emplace(key, own.keys.size());
  if (is_new) own.keys.push_back({key});
  Key& known = own.keys[entry->second];
  if (!value.empty()) known.kinds.insert(kind);
  known.spells_truths |= kind == Kind::truth && value.size() > 1;
  if (!value.empty()) known.list_lengths.insert(kind == Kind::list ? std::ranges::count(value, ',') + 1 : 0);
  return entry->second;
}

void GraphRecords::set(Level level, int64_t row, const std::string& key, std::string value, Kind kind) {
  const size_t number = note(level, key, value, kind);
  at(level).values.push_back({row, number, std::move(value)});
}

void GraphRecords::set_default(Level level, const std::string& key, std::string value, Kind kind) {
  const size_t number = note(level, key, value, kind);
  at(level).keys[number].fallback = std::move(value);
}

Table GraphRecords::table(Level level, std::vector<std::string> header, ColumnTypes& types) {
  Records& own = at(level);
  const std::vector<Row>& graphs = at(Level::graph).rows;
  const size_t ids = header.size();
  if (graphs.size() > 1) header.insert(header.begin(), "graph");
  const size_t first_key = header.size();
  for (const Key& key : own.keys) {
    const std::string word = lower_case(key.name);
    const bool is_taken = word == "graph" || (level == Level::edge && (word == "source" || word == "target"));
    header.push_back(word == "id" ? "" : is_taken ? key.name + "_attribute" : key.name);  // a second id is no feature
    if (key.list_lengths.size() == 1 && *key.list_lengths.begin() > 0) types.try_emplace(key.name, ColumnType::numeric);
  }
  if (std::ssize(own.rows) * std::ssize(own.keys) > limit::implied_by(std::ssize(own.values) + std::ssize(own.rows))) {
    fail("{}: its {}s have {} different attributes, and each has only a few. Give them the same ones.", file_,
         name_of(level), own.keys.size());
  }
  Table result(places_ == Table::Places::lines ? file_ : fmt::format("{}: {}s", file_, name_of(level)), header,
               places_);
  for (size_t key = 0; key < own.keys.size(); ++key) {
    const std::set<Kind>& kinds = own.keys[key].kinds;
    if (kinds.contains(Kind::string) || kinds == std::set{Kind::quoted_number}) result.declare_string(first_key + key);
  }
  std::ranges::stable_sort(own.values, {}, &Value::row);
  auto value = own.values.begin();
  std::vector<std::string_view> cells(own.keys.size());
  for (const Row& row : own.rows) {
    if (graphs.size() > 1) result.add_cell(graphs[row.graph].ids[0]);
    for (size_t i = 0; i < ids; ++i) result.add_cell(row.ids.at(i));
    std::ranges::transform(own.keys, cells.begin(), [](const Key& key) { return std::string_view(key.fallback); });
    for (; value != own.values.end() && value->row == result.rows(); ++value) cells[value->key] = value->text;
    for (size_t key = 0; key < cells.size(); ++key) {
      const std::string_view cell = cells[key];
      result.add_cell(!own.keys[key].spells_truths ? cell : cell == "1" ? "true" : cell == "0" ? "false" : cell);
    }
    result.end_row(row.line);
  }
  own.values = {};
  return result;
}

Dataset GraphRecords::build(ReadOptions options) && {
  std::vector<Row>& graphs = at(Level::graph).rows;
  if (graphs.empty()) fail("{}: holds no graph.", file_);
  std::set<std::string_view> names{""};
  if (!std::ranges::all_of(graphs, [&](const Row& graph) { return names.insert(trim(graph.ids[0])).second; })) {
    for (Row& graph : graphs) graph.ids[0] = std::to_string(graph.graph);
  }
  GraphTables tables{.nodes = table(Level::node, {"id"}, options.types),
                     .edges = table(Level::edge, {"source", "target"}, options.types),
                     .is_undirected = std::move(is_undirected_),
                     .is_multigraph = is_multigraph_};
  if (graphs.size() > 1) tables.graphs = table(Level::graph, {}, options.types);
  return join_tables(tables, options);
}

}  // namespace graphfit
