#include "data/interactions/link_columns.h"

#include "core/fail.h"
#include "core/text.h"
#include "data/columns/columns.h"
#include "data/tables/key_columns.h"

namespace graphfit {
namespace {

/// The first column that is one of the words, with or without "id" after it.
std::optional<size_t> column_called(const Table& table, const std::vector<std::string>& words) {
  for (size_t column = 0; column < table.header().size(); ++column) {
    std::string name = lower_case(table.header()[column]);
    name.resize(std::min(name.find(':'), name.size()));  // RecBole writes "user_id:token"
    if (name.size() > 2 && name.ends_with("id")) name.resize(name.find_last_not_of("_- ", name.size() - 3) + 1);
    if (is_among(name, words)) return column;
  }
  return std::nullopt;
}

std::array<std::optional<size_t>, 2> ends_by_name(const Table& table) {
  return {column_called(table, {"user", "customer", "member", "visitor", "head", "subject", "h"}),
          column_called(table, {"item", "product", "sku", "asin", "movie", "article", "artist", "track", "song", "book",
                                "tail", "object", "t"})};
}

/// A column that has the name of one end, but is not that end, shows that the first columns are not the ends.
void check_ends_by_place(const Table& table, const LinkColumns& found) {
  const auto [source, target] = ends_by_name(table);
  if (source.value_or(found.source) == found.source && target.value_or(found.target) == found.target) return;
  fail("{}: it is not clear which of {} are a link's ends. Name them, as in data.edges: {{source: A, target: B}}.",
       table.header_place(), fmt::join(table.header(), ", "));
}

std::optional<EndColumns> usual_link_ends(const Table& table) {
  const auto [source, target] = ends_by_name(table);
  if (source && target) return EndColumns{*source, *target};
  return usual_ends(table) ? usual_ends(table) : only_ids(table);
}

int64_t distinct_in(const Table& table, size_t column) {
  std::set<std::string> values;
  for (int64_t row = 0; row < std::min<int64_t>(table.rows(), 2000); ++row) values.emplace(table.cell(row, column));
  return std::ssize(values);
}

}  // namespace

bool has_usual_link_columns(const Table& table) { return usual_link_ends(table).has_value(); }

LinkColumns find_link_columns(const Table& table, const ReadOptions& options) {
  const TableOptions named = options.edges.value_or(TableOptions());
  const bool has_triples = options.interactions == Interactions::triples;
  const std::optional<EndColumns> usual = usual_link_ends(table);
  const auto chosen = [&](const std::optional<std::string>& name, const std::string& key, std::optional<size_t> other) {
    return name ? named_column(table, *name, "data.edges." + key) : other;
  };
  std::array columns{chosen(named.source, "source", usual ? std::optional(usual->at(0)) : std::nullopt),
                     chosen(named.relation, "relation", column_called(table, {"relation", "predicate", "type", "r"})),
                     chosen(named.target, "target", usual ? std::optional(usual->at(1)) : std::nullopt)};
  if (!has_triples) columns[1].reset();
  const bool is_by_place = !columns[1] && !columns[2];
  size_t next = 0;
  for (size_t role = 0; role < columns.size(); ++role) {
    if (columns.at(role) || (role == 1 && !has_triples)) continue;
    // pandas' row numbers have no name.
    while (next < table.header().size() && (table.header()[next].empty() || std::ranges::count(columns, next) > 0 ||
                                            is_among(table.header()[next], {"id"})))
      ++next;
    if (next == table.header().size()) {
      fail("{}: has {}, but {}.", table.header_place(), counted(std::ssize(table.header()), "column"),
           has_triples ? "a triple needs a head, a relation and a tail. For pairs, use the task recommendation"
                       : "a link needs a source and a target. Separate them by commas, tabs or spaces");
    }
    columns.at(role) = next;
  }
  const LinkColumns found{columns[0].value(), columns[2].value(), columns[1]};
  if (found.source == found.target || found.relation == found.source || found.relation == found.target)
    fail("data.edges: names a column of {} twice. Give the source, the relation and the target one each.",
         table.name());
  if (!usual && !named.source && !named.target) check_ends_by_place(table, found);
  if (is_by_place && found.relation && distinct_in(table, *found.relation) > 10 * distinct_in(table, found.target)) {
    fail(
        "{}: is read as head, relation and tail, but its third column has far fewer values than its second. Say which "
        "is the relation, as in data.edges: {{relation: 2}}, which counts from 0.",
        table.name());
  }
  return found;
}

}  // namespace graphfit
