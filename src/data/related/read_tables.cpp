#include "data/related/read_tables.h"

#include <numeric>

#include "core/fail.h"
#include "core/tensors.h"
#include "core/text.h"
#include "data/columns/columns.h"
#include "data/related/key_index.h"
#include "data/related/questions.h"
#include "data/related/table_columns.h"
#include "data/tables/column_types.h"

namespace graphfit {
namespace {

/// A listed table, from when it is read until all are linked.
struct Listed {
  struct Link {
    std::string column;
    Keys cells;
    int32_t table = -1;  ///< that it points to
    Tensor rows{};       ///< int32 there, or -1
  };

  std::string name;
  const RelatedTable* options;
  int32_t table = -1;  ///< among the types of node; -1 for a table of edges
  std::vector<Link> links{};
  Times times{};
  bool is_being_timed = false;

  const Link& link(const std::string& column) const {
    return *std::ranges::find_if(links, [&](const Link& own) { return is_among(own.column, {column}); });
  }
};

/// Infinite for -1.
Tensor times_at(const Tensor& times, const Tensor& rows) {
  return at::constant_pad_nd(times, {1, 0}, INFINITY).index_select(0, rows + 1);
}

class RelatedReader {
 public:
  RelatedReader(const TableSource& source, const ReadOptions& options) : source_(source), options_(options) {}

  Dataset read() {
    for (const auto& [name, table] : options_.tables) {
      if (const auto spelling = locate(name, table)) read_table(*spelling, table_name(name), table);
    }
    if (listed_.empty()) refuse_missing(options_.tables.begin()->first);
    add_implied_tables();
    for (int32_t table = 0; table < std::ssize(data_.tables); ++table) follow_links_to(table);
    for (Listed& table : listed_) find_times(table);
    for (int32_t table = 0; table < std::ssize(data_.tables); ++table) time_by_first_mention(table);
    for (const Listed& table : listed_) table.table < 0 ? add_edges(table) : add_links(table);
    listed_.clear();

    Dataset dataset = with_questions(std::move(data_), &source_, options_, std::move(asked_at_));
    dataset.name = source_.name();
    dataset.format = related_format;
    return dataset;
  }

 private:
  [[noreturn]] void refuse_missing(const std::string& name) const {
    std::vector<std::string> names = source_.tables();
    std::ranges::transform(names, names.begin(), table_name);
    fail("data.tables: {} has no table {}. {}", source_.name(), excerpt(name), suggest(name, names));
  }

  /// Whether the entry could be for a table that only other tables' ids make.
  bool may_be_implied(const std::string& name, const RelatedTable& table) const {
    const auto links_to_it = [&](const auto& other) {
      return std::ranges::any_of(other.second.links, [&](const auto& link) { return is_among(link.second, {name}); });
    };
    return !table.key && table.links.empty() && !table.time && !table.features &&
           std::ranges::any_of(options_.tables, links_to_it);
  }

  std::optional<std::string> locate(const std::string& name, const RelatedTable& table) const {
    if (auto found = source_.find(name); found || may_be_implied(name, table)) return found;
    // New rows of a lone table come in a file of any name.
    const auto is_read = [&](const auto& own) { return !may_be_implied(own.first, own.second); };
    if (source_.tables().size() != 1 || std::ranges::count_if(options_.tables, is_read) != 1) refuse_missing(name);
    return source_.tables()[0];
  }

  void read_table(const std::string& spelling, const std::string& name, const RelatedTable& options) {
    const std::string key = "data.tables." + name;
    if (std::ranges::any_of(listed_, [&](const Listed& other) { return is_among(other.name, {name}); }))
      fail("data.tables: names the table {} twice. Remove one.", name);
    TableColumns columns(source_, spelling, name, options_);
    Listed& listed = listed_.emplace_back(Listed{name, &options});
    for (const auto& [column, to] : options.links)
      listed.links.push_back({column, columns.keys(columns.take(column, key + ".links"))});
    const auto name_of_column = [&](size_t column) { return columns.table().header()[column]; };

    RelatedData::Nodes nodes{.name = name, .header = columns.table().header()};
    if (options.time && !options.time->is_link) {
      const size_t column = columns.take(options.time->column, key + ".time");
      nodes.time_column = name_of_column(column);
      listed.times = columns.times(column);
      if (has_clock_) check_same_clock(listed.times, columns.table().name(), data_.table_clock);
      if (!has_clock_)
        data_.table_clock = {
            {}, {}, listed.times.order, listed.times.numbers, listed.times.ticks, listed.times.is_calendar};
      has_clock_ = has_clock_ || listed.times.utc.isfinite().any().item<bool>();
    }
    if (!options.edge.empty()) return;
    if (options.key) {
      const size_t column = columns.take(*options.key, key + ".key");
      nodes.key_column = name_of_column(column);
      nodes.keys = columns.keys(column);
    }
    const bool is_asked = asks_own_rows_of(name, options_);
    if (is_asked && options_.examples && options_.examples->time &&
        !is_among(*options_.examples->time, {nodes.time_column}))
      asked_at_ = columns.times(columns.take(*options_.examples->time, "data.examples.time"));
    nodes.columns = columns.rest(is_asked ? std::nullopt : options.features, /*is_strict=*/false);
    listed.table = static_cast<int32_t>(data_.tables.size());
    data_.tables.push_back(std::move(nodes));
  }

  void add_implied_tables() {
    std::vector<std::string> known;
    known.reserve(options_.tables.size());
    for (const auto& [name, table] : options_.tables) known.push_back(table_name(name));
    for (Listed& table : listed_) {
      for (Listed::Link& link : table.links) {
        const std::string to = table_name(table.options->links.at(link.column));
        if (!data_.find(to)) {
          if (std::ranges::any_of(listed_, [&](const Listed& other) { return is_among(other.name, {to}); }))
            fail("data.tables.{}.links: the rows of {} are edges, so nothing can point to them.", table.name, to);
          if (const std::string hint = suggest(to, known); !is_among(to, known) && hint.starts_with("Did"))
            warn(fmt::format("data.tables.{}.links: no table is named {}, so its ids stand for one. {}", table.name, to,
                             hint));
          data_.tables.push_back({.name = to, .key_column = link.column, .is_implied = true});
        }
        link.table = data_.find(to).value();
      }
    }
  }

  void for_links_to(int32_t table, const std::function<void(const Listed&, Listed::Link&)>& visit) {
    for (Listed& from : listed_) {
      for (Listed::Link& link : from.links) {
        if (link.table == table) visit(from, link);
      }
    }
  }

  void follow_links_to(int32_t table) {
    RelatedData::Nodes& to = data_.tables[table];
    std::vector<Keys> mentions;
    for_links_to(table, [&](const Listed& /*from*/, const Listed::Link& link) { mentions.push_back(link.cells); });
    if (mentions.empty()) return;
    if (to.is_implied) {
      to.keys = distinct_keys(mentions);
      to.columns = rows_with({}, to.keys.size(), to.name);
    }
    const KeyIndex index(to, options_.repair);
    for_links_to(table, [&](const Listed& from, Listed::Link& link) {
      RelatedData::Link& report = data_.links.emplace_back(RelatedData::Link{from.name, link.column, to.name});
      link.rows = index.rows_of(std::exchange(link.cells, {}), report);
      if (report.unknown == 0) return;
      const std::string fault = fmt::format("{}.{} has {} that {} lacks, such as {}", from.name, link.column,
                                            counted(report.unknown, "key"), to.name, excerpt(report.first_unknown));
      if (report.unknown + report.blanks == link.rows.numel() && report.unknown >= 10)
        fail("{}, and no other. Check data.tables.{}.links and data.tables.{}.key.", fault, from.name, to.name);
      warn(fault + "; they link to nothing.");
    });
  }

  void find_times(Listed& table) {
    const auto& time = table.options->time;
    if (!time || table.is_being_timed) return;
    table.is_being_timed = true;
    if (time->is_link) {
      const Listed::Link& link = table.link(time->column);
      const auto parent = std::ranges::find(listed_, link.table, &Listed::table);
      if (parent != listed_.end()) find_times(*parent);
      if (parent == listed_.end() || !parent->times.utc.defined()) {
        fail("data.tables.{}.time: comes from {}, which has none of its own. Give that table a time.", table.name,
             data_.tables[link.table].name);
      }
      table.times = parent->times;
      table.times.local = table.times.utc = times_at(parent->times.utc, link.rows);
    }
    if (const int64_t blanks = std::ranges::count(elements<const double>(table.times.utc), INFINITY); blanks > 0)
      warn(fmt::format("{} has {} with no time, which no question sees.", table.name, counted(blanks, "row")));
    if (table.table >= 0) data_.tables[table.table].times = table.times;
  }

  void time_by_first_mention(int32_t table) {
    RelatedData::Nodes& nodes = data_.tables[table];
    bool has_times = nodes.is_implied;
    for_links_to(table, [&](const Listed& from, Listed::Link& /*link*/) { has_times &= from.times.utc.defined(); });
    if (!has_times) return;
    const Tensor first = at::full({nodes.rows()}, INFINITY, at::kDouble);
    for_links_to(table, [&](const Listed& from, const Listed::Link& link) {
      nodes.times = from.times;
      const double* time = from.times.utc.const_data_ptr<double>();
      auto* earliest = first.data_ptr<double>();
      for (const int32_t row : elements<const int32_t>(link.rows)) {
        if (row >= 0) earliest[row] = std::min(earliest[row], *time);
        ++time;
      }
    });
    nodes.times.local = nodes.times.utc = first;
  }

  void add_links(const Listed& table) {
    for (const Listed::Link& link : table.links) {
      const std::string column = table.name + '.' + link.column;
      const RelatedData::Nodes& to = data_.tables[link.table];
      const Tensor rows = at::arange(link.rows.numel(), at::kInt);
      data_.relations.push_back({column + '>' + to.name, table.table, link.table,
                                 Adjacency::of_edges(rows, link.rows, to.rows(), table.times.utc, /*are_own=*/false)});
      data_.relations.push_back({to.name + '>' + column, link.table, table.table, {.sources = link.rows}});
    }
  }

  void add_edges(const Listed& table) {
    const auto add = [&](const Listed::Link& from, const Listed::Link& to, const std::string& name) {
      const RelatedData::Nodes& sources = data_.tables[from.table];
      const Tensor& own = table.times.utc;
      Tensor times = sources.has_times() ? times_at(sources.times.utc, from.rows) : own;
      if (own.defined()) times = at::maximum(times, own);
      data_.relations.push_back(
          {name, from.table, to.table,
           Adjacency::of_edges(from.rows, to.rows, data_.tables[to.table].rows(), times, own.defined())});
    };
    const Listed::Link& source = table.link(table.options->edge.at(0));
    const Listed::Link& target = table.link(table.options->edge.at(1));
    add(source, target, table.name);
    if (table.options->reverse) add(target, source, table.name + ".reversed");
  }

  const TableSource& source_;
  const ReadOptions& options_;
  RelatedData data_;
  std::vector<Listed> listed_;
  bool has_clock_ = false;
  Times asked_at_;  // where a table's own rows are asked about at another time than theirs
};

}  // namespace

Dataset read_related(const TableSource& source, const ReadOptions& options) {
  return RelatedReader(source, options).read();
}

}  // namespace graphfit
