#include "data/tables/key_columns.h"

#include <cmath>

#include "core/fail.h"
#include "core/text.h"
#include "data/columns/columns.h"
#include "data/tables/column_types.h"

namespace graphfit {
namespace {

/// "name:type(space)"
struct TypedName {
  std::string name;
  std::string type{};
  std::string space{};

  explicit TypedName(const std::string& header) : name(header.substr(0, header.find(':'))) {
    if (name.size() == header.size()) return;
    const std::string rest = lower_case(header.substr(name.size() + 1));
    type = rest.substr(0, rest.find_first_of("({"));
    space = rest.substr(type.size());
  }
  bool marks(std::string_view neo4j, std::string_view gremlin) const {
    return type == neo4j || lower_case(name) == gremlin;
  }
};

/// From 0 to 1, how much a column's name is like its cells. Nothing for a word above numbers, which is surely a name.
std::optional<double> likeness_of_header(const Table& table, size_t column) {
  const std::string& name = table.header()[column];
  if (means_missing(name)) return 0;
  const int64_t rows = std::min<int64_t>(table.rows(), 2000);
  std::vector<double> numbers;
  int64_t recurrences = 0;
  for (int64_t row = 0; row < rows; ++row) {
    if (const auto number = table.number(row, column); number && std::isfinite(*number)) numbers.push_back(*number);
    for (const size_t other : {column, column ^ 1U})  // the ends of edges share their ids
      recurrences += other < table.header().size() && table.cell(row, other) == name ? 1 : 0;
  }
  if (2 * std::ssize(numbers) <= rows) return recurrences == 0 ? 0 : 20 * recurrences > rows ? 1 : 0.6;
  std::string plain = name;
  std::ranges::replace(plain, ',', '.');
  const std::optional<double> number = parse_real(plain);
  if (!number) return std::nullopt;
  const auto has_fraction = [](double value) { return value != std::floor(value); };
  if (parse_integer(name) && 4 * std::ranges::count_if(numbers, has_fraction) > 3 * std::ssize(numbers)) return 0;
  const auto [least, most] = std::ranges::minmax(numbers);
  return *number >= 2 * least - most && *number <= 2 * most - least ? 1 : 0;
}

}  // namespace

size_t named_column(const Table& table, const std::string& name, std::string_view key) {
  if (const auto column = table.find(name)) return *column;
  if (const auto number = parse_integer(name); number >= 0 && number < std::ssize(table.header())) return *number;
  fail("{}: {} has no column {}. {} A number from 0 to {} also names one.", key, table.name(), excerpt(name),
       suggest(name, table.header()), table.header().size() - 1);
}

std::optional<size_t> usual_id_column(const Table& nodes, bool beside_edges) {
  const std::optional<size_t> id = nodes.find({"id", "node_id", "vertex id"});
  return id || !beside_edges ? id : nodes.find({"node", "name", ""});  // pandas and R leave theirs unnamed
}

std::optional<EndColumns> usual_ends(const Table& edges) {
  const auto source = edges.find({"source", "src", "from"});
  const auto target = edges.find({"target", "dst", "to"});
  return source && target ? std::optional(EndColumns{*source, *target}) : numbered_ends(edges);
}

std::optional<EndColumns> numbered_ends(const Table& edges) {
  const std::vector<std::string>& names = edges.header();
  const size_t first = names.size() > 2 && names[0].empty() ? 1 : 0;  // after pandas' row numbers
  if (names.size() < 2 || !names[first].ends_with('1')) return std::nullopt;
  std::string stem = names[first].substr(0, names[first].size() - 1);
  if (names[first + 1] != stem + '2') return std::nullopt;
  stem.resize(stem.find_last_not_of("_ ") + 1);
  const bool are_ids = is_named_like_an_id(stem) || is_among(stem, {"node", "vertex"});
  return are_ids ? std::optional(EndColumns{first, first + 1}) : std::nullopt;
}

std::optional<EndColumns> only_ids(const Table& table) {
  std::vector<size_t> found;
  for (size_t column = 0; column < table.header().size(); ++column) {
    const std::string& name = table.header()[column];
    if (is_named_like_an_id(name.substr(0, name.find_last_not_of("12_ ") + 1)) && lower_case(name) != "id")
      found.push_back(column);
  }
  if (found.size() != 2) return std::nullopt;
  const bool is_reversed =
      table.header()[found[1]].ends_with('1') || lower_case(table.header()[found[1]]).starts_with("user");
  return EndColumns{found[is_reversed ? 1 : 0], found[is_reversed ? 0 : 1]};
}

bool name_two_kinds(const std::string& source, const std::string& target) {
  const auto has_one_of = [](const std::string& name, std::initializer_list<const char*> words) {
    return std::ranges::any_of(words,
                               [&](const char* word) { return lower_case(name).find(word) != std::string::npos; });
  };
  const std::initializer_list<const char*> roles{"source", "src",    "from", "start", "sender",
                                                 "follow", "parent", "cit",  "orig",  "1"};
  if (has_one_of(source, roles) || has_one_of(target, {"target", "dst", "dest", "friend", "other", "parent", "2"}))
    return false;
  return (is_named_like_an_id(source) && is_named_like_an_id(target)) ||
         (has_one_of(source, {"user", "customer"}) && !has_one_of(target, {"user", "customer"}));
}

bool header_looks_like_data(const Table& table) {
  if (table.stored(0) != nullptr) return false;
  const size_t width = table.header().size();
  bool counts_from_0 = width > 3;  // as pandas numbers columns
  double alike = 0;
  for (size_t column = 0; column < width; ++column) {
    const std::optional<double> likeness = likeness_of_header(table, column);
    if (!likeness) return false;
    alike += *likeness;
    counts_from_0 &= table.header()[column] == std::to_string(column) || table.header()[0].empty();
  }
  return width > 1 && 2 * alike >= static_cast<double>(width) && !counts_from_0 && !usual_id_column(table, false) &&
         !usual_ends(table);
}

bool is_from_graph_database(const Table& table, Level level) {
  const auto has = [&](std::string_view neo4j, std::string_view gremlin) {
    return std::ranges::any_of(table.header(),
                               [&](const std::string& name) { return TypedName(name).marks(neo4j, gremlin); });
  };
  return has("start_id", "~from") ? level == Level::edge : level == Level::node && has("id", "~id");
}

bool rename_graph_database_columns(Table& table) {
  const bool of_edges = is_from_graph_database(table, Level::edge);
  if (!of_edges && !is_from_graph_database(table, Level::node)) return false;
  std::set<std::string> spaces;
  std::vector<std::string> names;
  for (size_t column = 0; column < table.header().size(); ++column) {
    const TypedName own(table.header()[column]);
    if (own.type == "start_id" || own.type == "end_id") spaces.insert(own.space);
    if (own.type == "string") table.declare_string(column);
    names.emplace_back(own.marks("id", "~id")           ? "id"
                       : own.marks("start_id", "~from") ? "source"
                       : own.marks("end_id", "~to")     ? "target"
                       : own.marks(of_edges ? "type" : "label", "~label") ? (of_edges ? "type" : "label")
                                                                          : "");
  }
  for (size_t column = 0; column < names.size(); ++column) {
    const TypedName own(table.header()[column]);
    const std::string property = is_among(own.name, names) ? own.name + "_attribute" : own.name;
    table.rename_column(column, !names[column].empty()                     ? names[column]
                                : own.type == "ignore" || own.name.empty() ? ""
                                                                           : property);
  }
  return spaces.size() > 1;
}

std::string other_spelling(std::string_view id) {
  if (id.ends_with(".0") && parse_integer(id.substr(0, id.size() - 2))) return std::string(id.substr(0, id.size() - 2));
  return parse_integer(id) ? std::string(id) + ".0" : "";
}

}  // namespace graphfit
