#include "data/related/discovery.h"

#include <ranges>
#include <unordered_set>

#include "core/fail.h"
#include "core/muted_warnings.h"
#include "core/text.h"
#include "data/columns/columns.h"
#include "data/related/related_data.h"
#include "data/tables/column_types.h"

namespace graphfit {
namespace {

constexpr int64_t rows_to_judge_by = 200'000;

/// In lower case, with only its letters and digits.
std::string squeezed(std::string_view name) {
  std::string word = lower_case(name);
  std::erase_if(word, [](char letter) { return letter == '_' || letter == ' ' || letter == '-' || letter == '.'; });
  return word;
}

/// "customer" for customer_id, idCustomer and customerKey.
std::string stem_of(const std::string& column) {
  std::string word = squeezed(column);
  for (const std::string_view ending : {"id", "key", "no", "number", "code"}) {
    if (word.ends_with(ending)) return word.substr(0, word.size() - ending.size());
  }
  return is_named_like_an_id(column) ? word.substr(2) : word;
}

/// Whether a word ends as the table is named, in the singular or the plural.
bool ends_in_name_of(const std::string& word, const std::string& table) {
  const std::string name = squeezed(table);
  return !word.empty() && (word.ends_with(name) || (word + 's').ends_with(name) || (word + "es").ends_with(name) ||
                           (word.substr(0, word.size() - 1) + "ies").ends_with(name));
}

bool has_word(const std::string& name, std::initializer_list<const char*> words) {
  return std::ranges::any_of(words, [&](const char* word) { return lower_case(name).find(word) != std::string::npos; });
}

struct SeenColumn {
  std::string name;
  std::unordered_set<std::string_view> values{};
  int64_t filled = 0;
  int64_t numbers = 0;
  bool has_fractions = false;
  bool has_dates = false;

  bool could_be_ids() const { return filled > 0 && !has_fractions && !has_dates; }
  /// Of its distinct values.
  double share_in(const SeenColumn& other) const {
    const auto found =
        std::ranges::count_if(values, [&](std::string_view value) { return other.values.contains(value); });
    return static_cast<double>(found) / static_cast<double>(values.size());
  }
};

/// Times of day and lap times are none.
bool holds_dates(const SeenColumn& column) {
  constexpr size_t enough = 500;
  const bool counts_steps = is_among(column.name, {"step", "time_step", "timestep"});
  const bool may_be_numbers = counts_steps || has_word(column.name, {"time", "date", "created"}) ||
                              lower_case(column.name).ends_with("_at") || is_among(column.name, {"ts"});
  const auto is_a_date = [&](std::string_view cell) {
    const bool is_parsed = parse_moment(cell, DateOrder::day_first) || parse_moment(cell, DateOrder::month_first);
    if (const std::optional<double> number = parse_real(cell))
      return may_be_numbers && (is_parsed || counts_steps || *number > 3e8);
    return is_parsed && cell.find(':') > 2;
  };
  return !column.values.empty() && std::ranges::all_of(column.values | std::views::take(enough), is_a_date);
}

struct SeenTable {
  std::string name;
  std::shared_ptr<const Table> cells;
  RelatedTable found;
  std::vector<SeenColumn> columns{};
  std::vector<std::string> reasons{};

  void look() {
    for (size_t column = 0; column < cells->header().size(); ++column) {
      const StoredColumn* stored = cells->stored(column);
      if (cells->header()[column].empty()) continue;
      SeenColumn& own = columns.emplace_back(SeenColumn{cells->header()[column]});
      for (int64_t row = 0; row < rows() && (stored == nullptr || stored->kind() != StoredColumn::Kind::lists); ++row) {
        const std::string_view cell = plain_key(cells->cell(row, column));
        if (means_missing(cell) && cell != "NA") continue;
        own.values.insert(cell);
        ++own.filled;
        const std::optional<double> number = cells->number(row, column);
        own.numbers += number ? 1 : 0;
        own.has_fractions |= number && *number != std::floor(*number);
      }
      own.has_dates = holds_dates(own);
    }
  }

  int64_t rows() const { return std::min(cells->rows(), rows_to_judge_by); }
  bool is_unique(const SeenColumn& column) const {
    return column.could_be_ids() && std::ssize(column.values) == rows();
  }
  const SeenColumn* key() const {
    const auto own = std::ranges::find(columns, found.key, &SeenColumn::name);
    return own == columns.end() ? nullptr : &*own;
  }
};

class TableFinder {
 public:
  explicit TableFinder(const TableSource& source) {
    for (const std::string& spelling : source.tables()) {
      if (const auto cells = tried([&] { return source.read(spelling, rows_to_judge_by); }))
        tables_.emplace_back(SeenTable{table_name(spelling), *cells, source.declared(spelling)}).look();
    }
  }

  FoundTables find() {
    for (SeenTable& table : tables_) find_named_key(table);
    for (SeenTable& table : tables_) find_other_key(table);
    for (SeenTable& table : tables_) {
      for (const SeenColumn& column : table.columns) find_link(table, column);
      // A row that links to others is mostly an event, which without a time would be seen too early.
      for (const bool at_need : {false, !table.found.links.empty()}) {
        if (!table.found.time) find_own_time(table, at_need);
      }
    }
    for (size_t round = 0; round < tables_.size(); ++round) {
      for (SeenTable& table : tables_) find_linked_time(table);
    }

    FoundTables found;
    const bool any_is_linked =
        std::ranges::any_of(tables_, [&](const SeenTable& table) { return is_pointed_to(table); });
    for (SeenTable& table : tables_) {
      if (any_is_linked && table.found.links.empty() && !is_pointed_to(table)) {
        found.left_out.push_back(table.name);
        continue;
      }
      find_edges(table);
      found.tables[table.name] = table.found;
      found.reasons[table.name] = fmt::to_string(fmt::join(table.reasons, "; "));
    }
    found.are_a_database = any_is_linked && !are_one_graph();
    return found;
  }

 private:
  SeenTable* named(const std::string& name) {
    const auto found =
        std::ranges::find_if(tables_, [&](const SeenTable& table) { return is_among(table.name, {name}); });
    return found == tables_.end() ? nullptr : &*found;
  }

  bool is_pointed_to(const SeenTable& table) const {
    return std::ranges::any_of(tables_, [&](const SeenTable& other) {
      return std::ranges::any_of(other.found.links,
                                 [&](const auto& link) { return is_among(link.second, {table.name}); });
    });
  }

  /// One table of nodes, and others with a row for each node or for a pair of things.
  bool are_one_graph() {
    const auto is_nodes_labels_or_edges = [&](const SeenTable& table) {
      const auto& links = table.found.links;
      const auto is_real = [&](const auto& link) { return named(link.second) != nullptr; };
      const int64_t real = std::ranges::count_if(links, is_real);
      if (is_pointed_to(table) || real == 0) return real == 0;
      const auto column =
          std::ranges::find(table.columns, std::ranges::find_if(links, is_real)->first, &SeenColumn::name);
      if (real == 1 && column != table.columns.end() && table.is_unique(*column)) return true;
      return links.size() == 2 && (real == 2 || !table.found.key);
    };
    return std::ranges::count_if(tables_, [&](const SeenTable& table) { return is_pointed_to(table); }) == 1 &&
           std::ranges::all_of(tables_, is_nodes_labels_or_edges);
  }

  static void find_named_key(SeenTable& table) {
    for (const SeenColumn& column : table.columns) {
      const std::string stem = stem_of(column.name);
      const bool is_its_id =
          is_named_like_an_id(column.name) && (stem.empty() || squeezed(table.name).starts_with(stem + "ing"));
      if (!table.found.key && table.is_unique(column) && (is_its_id || ends_in_name_of(stem, table.name)))
        table.found.key = column.name;
    }
  }

  /// One that differs in each row, is no other table's, and is named like an id or occurs in another table.
  void find_other_key(SeenTable& table) const {
    for (const SeenColumn& column : table.columns) {
      const auto has_it = [&](const SeenTable& other) { return &other != &table && other.cells->find(column.name); };
      const auto owns_it = [&](const SeenTable& other) { return &other != &table && is_named_for(column, other); };
      const bool is_likely =
          is_named_like_an_id(column.name) || (&column == table.columns.data() && std::ranges::any_of(tables_, has_it));
      if (!table.found.key && table.is_unique(column) && is_likely && std::ranges::none_of(tables_, owns_it))
        table.found.key = column.name;
    }
  }

  static bool names_in_full(const SeenColumn& column, const SeenTable& table) {
    if (!table.found.key) return false;
    const std::string key = squeezed(*table.found.key);
    return ends_in_name_of(stem_of(column.name), table.name) ||
           (!stem_of(key).empty() && squeezed(column.name).ends_with(key));
  }

  /// cust_id may be short for customers, but beside those, customer_id is not short for customer_notes.
  bool is_named_for(const SeenColumn& column, const SeenTable& table) const {
    const auto is_meant = [&](const SeenTable& other) { return names_in_full(column, other); };
    if (std::ranges::any_of(tables_, is_meant)) return is_meant(table);
    const std::string stem = stem_of(column.name);
    return table.found.key && is_named_like_an_id(column.name) && stem.size() >= 3 &&
           squeezed(table.name).starts_with(stem);
  }

  void find_link(SeenTable& table, const SeenColumn& column) {
    if (!column.could_be_ids() || column.name == table.found.key || table.found.links.contains(column.name)) return;
    const SeenTable* best = nullptr;
    for (const SeenTable& other : tables_) {
      if (other.key() == nullptr) continue;
      // Small numbers lie among the keys of any table, so only words tell without a name.
      if (&other == &table && table.is_unique(column) && column.filled == table.rows()) continue;  // a second key
      const bool names_a_superior = has_word(squeezed(column.name), {"parent", "manager", "supervisor", "reportsto"});
      const bool is_named = is_named_for(column, other) || (&other == &table && names_a_superior);
      const bool is_cut_short = other.cells->rows() >= rows_to_judge_by;
      const double share = column.share_in(*other.key());
      const bool fits =
          is_named ? is_cut_short || share >= 0.5 : column.numbers == 0 && column.values.size() > 1 && share >= 0.9;
      if (fits && (best == nullptr || (is_named && other.name.size() > best->name.size()))) best = &other;
    }
    if (best != nullptr) {
      table.found.links[column.name] = best->name;
    } else {
      imply_table(table, column);
    }
  }

  /// Ids that recur, and are too many to be kinds of something.
  void imply_table(SeenTable& table, const SeenColumn& column) {
    constexpr size_t least_ids = 50;
    const std::string stem = stem_of(column.name);
    const bool names_a_party = std::ranges::any_of(
        std::array{"account", "customer", "merchant", "user", "card", "device", "sender", "receiver"},
        [&](const char* party) { return stem.ends_with(party); });
    if (!(is_named_like_an_id(column.name) || names_a_party) || column.values.size() < least_ids ||
        2 * std::ssize(column.values) > column.filled)
      return;

    // Senders and receivers are the same accounts.
    const auto alike = std::ranges::find_if(implied_, [&](const auto& earlier) {
      const std::string other = stem_of(earlier.second->name);
      const bool share_an_ending =
          std::ranges::mismatch(std::views::reverse(stem), std::views::reverse(other)).in1 - stem.rbegin() >= 4;
      return other == stem || ((share_an_ending || column.numbers == 0) && column.share_in(*earlier.second) > 0.3);
    });
    std::string name = alike != implied_.end() ? alike->first : (stem.empty() ? "id" : stem) + 's';
    while (named(name) != nullptr) name += "_by_id";
    implied_.emplace(name, &column);
    table.found.links[column.name] = name;
    table.reasons.push_back(fmt::format("the ids in {} stand for a table", column.name));
  }

  /// The fullest column of dates. One that is named for a later event, or is mostly blank, counts only `at_need`.
  static void find_own_time(SeenTable& table, bool at_need) {
    const SeenColumn* best = nullptr;
    for (const SeenColumn& column : table.columns) {
      const bool is_doubtful =
          has_word(column.name, {"updat", "modif", "last", "expir", "due"}) || 2 * column.filled < table.rows();
      if (!column.has_dates || has_word(column.name, {"birth", "born", "dob"}) || (is_doubtful && !at_need)) continue;
      if (best == nullptr || column.filled > best->filled) best = &column;
    }
    if (best != nullptr) table.found.time = {best->name};
    if (best != nullptr && at_need)
      table.reasons.push_back(fmt::format("check that a row was known by its {}", best->name));
  }

  /// Of several, the table with the most rows: an order rather than its customer.
  void find_linked_time(SeenTable& table) {
    int64_t most_rows = 0;
    for (const auto& [column, to] : table.found.time ? std::map<std::string, std::string>() : table.found.links) {
      const SeenTable* other = named(to);
      if (other == nullptr || other == &table || !other->found.time || other->cells->rows() <= most_rows) continue;
      most_rows = other->cells->rows();
      table.found.time = {column, true};
    }
    if (most_rows > 0) table.reasons.emplace_back("it has no date of its own");
  }

  void find_edges(SeenTable& table) const {
    RelatedTable& found = table.found;
    const size_t in_roles = found.links.size() + (found.key ? 1 : 0) + (found.time && !found.time->is_link ? 1 : 0);
    if (found.links.size() != 2 || table.columns.size() > in_roles || is_pointed_to(table) || tables_.size() == 1)
      return;
    for (const SeenColumn& column : table.columns) {
      if (found.links.contains(column.name)) found.edge.push_back(column.name);
    }
    table.reasons.emplace_back("it only pairs other rows");
  }

  std::vector<SeenTable> tables_;
  std::multimap<std::string, const SeenColumn*> implied_;
};

}  // namespace

FoundTables find_related_tables(const TableSource& source) { return TableFinder(source).find(); }

}  // namespace graphfit
