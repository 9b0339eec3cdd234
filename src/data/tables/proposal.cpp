#include "data/tables/proposal.h"

#include <nlohmann/json.hpp>

#include "core/fail.h"
#include "core/text.h"
#include "data/columns/columns.h"
#include "data/tables/table_files.h"

namespace graphfit {
namespace {

/// The first rows of a table.
struct Glance {
  std::string file;
  Table table;
  bool has_header;

  size_t width() const { return table.header().size(); }
  /// Whether a word of its name starts with one of these. A ledger has no edges.
  bool is_called(std::initializer_list<const char*> words) const {
    std::string spaced;
    for (unsigned char before = ' '; const unsigned char letter : file) {
      if (std::isalpha(before) == 0 || (std::islower(before) != 0 && std::isupper(letter) != 0)) spaced += ' ';
      spaced += static_cast<char>(std::tolower(before = letter));
    }
    return std::ranges::any_of(
        words, [&](const char* word) { return spaced.find(std::string(" ") + word) != std::string::npos; });
  }
  std::set<std::string_view> values(size_t column) const {
    std::set<std::string_view> distinct;
    for (int64_t row = 0; row < table.rows(); ++row) distinct.insert(table.cell(row, column));
    return distinct;
  }
  bool repeats(size_t column) const { return std::ssize(values(column)) < table.rows(); }
  bool may_hold_ids(size_t column) const {
    return std::ranges::none_of(values(column), [](std::string_view cell) {
      return cell.empty() || std::fmod(parse_real(cell).value_or(0), 1) != 0;
    });
  }
  /// Whether a fifth of the targets are also sources.
  bool share_ids(const EndColumns& ends) const {
    const std::set<std::string_view> sources = values(ends[0]);
    const std::set<std::string_view> targets = values(ends[1]);
    return 5 * std::ranges::count_if(targets, [&](std::string_view id) { return sources.contains(id); }) >
           std::ssize(targets);
  }
  /// As a config names it.
  std::string key_for(size_t column) const {
    const std::string& name = table.header()[column];
    return has_header && !name.empty() && !name.ends_with("_2") && table.find(name) == column ? name
                                                                                              : std::to_string(column);
  }
  EndColumns ends() const {
    const size_t first = width() > 2 && table.header()[0].empty() ? 1 : 0;
    return usual_ends(table).value_or(only_ids(table).value_or(EndColumns{first, first + 1}));
  }
};

std::optional<Glance> glance_at(const TableFiles& files, const std::string& file, std::optional<bool> header) {
  std::optional<Table> table = files.glance_at({.file = file, .header = header});
  const bool has_header = header.value_or(table && !header_looks_like_data(*table));
  if (!has_header) table = files.glance_at({.file = file, .header = false});
  if (!table || table->rows() == 0) return std::nullopt;
  rename_graph_database_columns(*table);
  return Glance{file, std::move(*table), has_header};
}

/// Empty if it seems to be something else.
std::string why_edges(const Glance& own) {
  if (own.width() < 2) return "";
  const EndColumns ends = own.ends();
  if (!own.may_hold_ids(ends[0]) || !own.may_hold_ids(ends[1])) return "";
  const bool is_narrow = own.width() <= 4;
  const bool are_many = own.values(ends[0]).size() > 10 && own.values(ends[1]).size() > 10 && own.repeats(ends[0]);
  if (own.is_called({"edge", "relationship", "links"})) return "its name says edges";
  if (usual_ends(own.table) && (own.share_ids(ends) || numbered_ends(own.table) || (is_narrow && are_many)))
    return "its columns name the ends of edges";
  if (is_narrow && only_ids(own.table) && own.table.header()[ends[0]].ends_with('1'))
    return "its columns name the ends of edges";
  if (own.has_header && is_narrow && own.repeats(ends[0]) &&
      name_two_kinds(own.table.header()[ends[0]], own.table.header()[ends[1]]))
    return "it has two columns of ids";
  return !own.has_header && is_narrow && (are_many || (own.share_ids(ends) && own.values(ends[1]).size() > 10))
             ? "its rows look like pairs of ids"
             : "";
}

class Proposer {
 public:
  Proposer(const std::filesystem::path& path, const ReadOptions& given) : files_(path, given), result_{given} {
    for (const std::string& file : files_.names()) {
      const bool is_taken = FileSet::name_of(file) == "graphs.csv" || is_given(given.nodes, file) ||
                            is_given(given.edges, file) || is_given(given.labels, file);
      if (auto own = is_taken ? std::nullopt : glance_at(files_, file, {})) free_.push_back(std::move(*own));
    }
    std::ranges::stable_sort(free_, std::greater{}, [](const Glance& own) { return own.table.rows(); });
  }

  Proposal propose() && {
    ReadOptions& options = result_.options;
    const std::optional<Glance> edges =
        take(options.edges, Level::edge, [](const Glance& own) { return !why_edges(own).empty(); });
    const auto is_labels = [&](const Glance& own) {
      return (own.is_called({"label", "class", "target"}) || (edges && lists_some_nodes(own, *edges))) &&
             !own.is_called({"feat"}) && own.width() > 1 && !own.repeats(0);
    };
    const std::optional<Glance> nodes = take(options.nodes, Level::node, [&](const Glance& own) {
      return edges ? !own.repeats(0) && !is_labels(own) && why_edges(own).empty() && share_nodes(own, *edges)
                   : !is_labels(own) || free_.size() == 1;
    });
    if (edges && edges->width() > 1) propose_edges(*edges);
    if (nodes) propose_nodes(*nodes, edges.has_value() || std::ranges::any_of(free_, is_labels));
    if (const auto labels = std::ranges::find_if(free_, is_labels);
        labels != free_.end() && !options.labels && (nodes || edges)) {
      options.labels = {.file = labels->file, .id = labels->key_for(usual_id_column(labels->table, true).value_or(0))};
      note(
          "labels", *options.labels, *labels,
          labels->is_called({"label", "class", "target"}) ? "its name says labels" : "it lists only some of the nodes");
    }
    return std::move(result_);
  }

 private:
  static bool is_given(const std::optional<TableOptions>& table, const std::string& file) {
    return table && FileSet::name_of(table->file) == FileSet::name_of(file);
  }

  static bool share_nodes(const Glance& nodes, const Glance& edges) {
    if (edges.width() < 2) return false;
    if (nodes.is_called({"node", "vert", "feat", "attr"})) return true;
    const std::set<std::string_view> sources = edges.values(edges.ends()[0]);
    return std::ranges::any_of(nodes.values(0), [&](std::string_view id) { return sources.contains(id); });
  }

  static bool lists_some_nodes(const Glance& own, const Glance& edges) {
    if (own.table.rows() >= TableFiles::rows_in_a_glance || own.is_called({"node", "vert"}) || !share_nodes(own, edges))
      return false;
    const std::set<std::string_view> listed = own.values(0);
    return !std::ranges::includes(listed, edges.values(edges.ends()[0])) &&
           !name_two_kinds(edges.table.header()[edges.ends()[0]], edges.table.header()[edges.ends()[1]]);
  }

  /// The table that is given, or has the usual name, or else is the first that `fits`.
  std::optional<Glance> take(const std::optional<TableOptions>& given, Level level,
                             const std::function<bool(const Glance&)>& fits) {
    std::optional<std::string> file = given && !given->file.empty() ? given->file : files_.usual_table(level);
    if (!file && given && free_.size() == 1) file = free_[0].file;
    if (const auto found = std::ranges::find_if(free_, fits); !file && found != free_.end()) file = found->file;
    if (!file) return std::nullopt;
    std::erase_if(free_, [&](const Glance& own) { return own.file == *file; });
    return glance_at(files_, *file, given ? given->header : std::nullopt);
  }

  void note(const std::string& key, TableOptions& table, const Glance& own, const std::string& reason) {
    if (!files_.is_one_file()) table.file = own.file;
    if (!own.has_header) table.header = false;
    result_.reasons[key] = own.has_header ? reason : reason + ", and its first line is like the others";
  }

  void propose_edges(const Glance& own) {
    ReadOptions& options = result_.options;
    if (!options.edges && files_.usual_table(Level::edge) == own.file && usual_ends(own.table)) return;
    TableOptions& table = options.edges ? *options.edges : options.edges.emplace();
    if (table.source && table.target && (table.header || own.has_header)) return;
    const EndColumns ends = own.ends();
    if (!table.source) table.source = own.key_for(ends[0]);
    if (!table.target) table.target = own.key_for(ends[1]);
    note("edges", table, own, why_edges(own).empty() ? "these are its first two columns" : why_edges(own));
    if (options.bipartite || !own.has_header ||
        !name_two_kinds(own.table.header()[ends[0]], own.table.header()[ends[1]]))
      return;
    options.bipartite = true;
    result_.reasons["bipartite"] =
        fmt::format("{} and {} are different kinds of thing, even where ids agree", *table.source, *table.target);
  }

  void propose_nodes(const Glance& own, bool needs_ids) {
    std::optional<TableOptions>& given = result_.options.nodes;
    const std::optional<size_t> id = usual_id_column(own.table, needs_ids);
    const bool is_found = given || files_.usual_table(Level::node) == own.file || files_.names().size() == 1;
    if (is_found && (own.has_header || (given && given->header)) && (id || !needs_ids || (given && given->id))) return;
    TableOptions& table = given ? *given : given.emplace();
    if (needs_ids && !table.id) table.id = own.key_for(id.value_or(0));
    note("nodes", table, own, needs_ids ? "it has a row for each id" : "it has a row for each example");
  }

  TableFiles files_;
  Proposal result_;
  std::vector<Glance> free_;  // the longest first
};

std::string in_flow_style(const TableOptions& table) {
  std::vector<std::string> items;
  const Setting keys = check_options(table, table.source ? "edges" : "nodes");
  for (const Setting& item : keys.items) {
    if (item.shape != Setting::Shape::scalar) continue;
    const bool is_plain = std::ranges::all_of(
        item.text, [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_' || letter == '.'; });
    items.push_back(item.key + ": " +
                    (is_plain
                         ? item.text
                         : nlohmann::json(item.text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace)));
  }
  return fmt::format("{{{}}}", fmt::join(items, ", "));
}

}  // namespace

Proposal propose_tables(const std::filesystem::path& path, const ReadOptions& given) {
  return Proposer(path, given).propose();
}

void refuse_layout(const std::filesystem::path& path, const ReadOptions& given, const std::string& problem) {
  const auto [options, reasons] = propose_tables(path, given);
  std::string lines;
  for (const auto& [key, table] :
       {std::pair("nodes", &options.nodes), {"edges", &options.edges}, {"labels", &options.labels}}) {
    if (reasons.contains(key)) lines += fmt::format("\n  {}: {}  # {}", key, in_flow_style(**table), reasons.at(key));
  }
  if (reasons.contains("bipartite")) lines += "\n  bipartite: true  # " + reasons.at("bipartite");
  if (lines.empty()) fail<UnclearLayout>("{} Name the files and their columns in data.nodes and data.edges.", problem);
  fail<UnclearLayout>(
      "{} Say what it is, with data.nodes, data.edges and data.labels. If this guess is right, add it to the config, "
      "or let graphfit init write one:\ndata:{}",
      problem, lines);
}

}  // namespace graphfit
