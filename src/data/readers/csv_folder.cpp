#include <ATen/ATen.h>

#include "core/fail.h"
#include "core/text.h"
#include "data/formats/formats.h"
#include "data/readers/readers.h"
#include "data/tables/proposal.h"
#include "data/tables/table_files.h"
#include "data/time/time_order.h"
#include "io/parquet_files.h"

namespace graphfit {
namespace {

void warn_of_other_meanings(const Table& table, const Dataset& dataset) {
  const bool is_timed = !time_columns(dataset, {}).empty();
  const bool has_ends =
      usual_ends(table) || (only_ids(table) && table.header().size() <= 4 && dataset.node_ids.empty());
  const bool is_square = table.rows() == std::ssize(dataset.columns) && table.rows() > 2 &&
                         std::ranges::count(dataset.columns, ColumnType::numeric, &Column::type) == table.rows();
  const bool has_sibling =
      !is_timed && std::filesystem::exists(std::filesystem::path(table.name()).replace_filename("edges.csv"));
  if (has_ends || is_square || has_sibling) {
    warn(fmt::format("{}: a single table is read as nodes with no edges, under a header. {}", table.name(),
                     is_square ? "If it holds the weights of a graph, set data.format to adjacency."
                     : has_ends
                         ? "If it lists edges, set data.format to edge_list, or name their columns in data.edges."
                         : "For a graph, name its folder."));
  }
  if (table.inner_blank_line() > 0 && dataset.node_ids.empty() && !is_timed) {
    warn(fmt::format("{}:{}: is blank and is left out, so later rows move up. To keep such a row, write NA in it.",
                     table.name(), table.inner_blank_line()));
  }
}

/// Reads the tables that the options name, or that have the usual names. It refuses where it would have to guess.
class TableReading {
 public:
  TableReading(const std::filesystem::path& path, const ReadOptions& options)
      : path_(path), given_(options), files_(path, options) {}

  Dataset read() && {
    choose_files();
    if (files_.members().has("graphs.csv")) tables_.graphs = take({"graphs.csv"}, Level::graph);
    if (edges_) read_edges();
    if (nodes_) read_nodes();
    if (is_lone_ && nodes_ && !given_.has_plain_tables && split_neo4j_export(tables_)) is_lone_ = false;
    warn_of_unread_files(files_.members(), used_, options_);
    if (!tables_.edges && !given_.nodes && !is_lone_)
      warn(fmt::format("{}: has no edges.csv, so the data has no edges.", path_.string()));
    Dataset dataset = join_tables(tables_, options_);
    if (is_lone_ && !edges_) warn_of_other_meanings(*tables_.nodes, dataset);
    if (tables_.id && nodes_->id && nodes_->header != false) dataset.id_column = tables_.nodes->header()[*tables_.id];
    tables_.lists_all_nodes ? join_given_labels(dataset, path_, given_) : check_labels_meet_edges(dataset);
    return dataset;
  }

 private:
  void choose_files() {
    for (const auto& [table, level] : {std::pair(&nodes_, Level::node), {&edges_, Level::edge}}) {
      if (*table && !(*table)->file.empty()) continue;
      const std::optional<std::string> usual = files_.usual_table(level);
      if (usual && !is_named(*usual)) (*table ? **table : table->emplace()).file = *usual;
    }
    std::vector<std::string> free = files_.names();
    std::erase_if(free, [&](const std::string& file) { return is_named(file); });
    if (std::ranges::any_of(free, is_csv)) std::erase_if(free, std::not_fn(is_csv));
    is_lone_ = !nodes_ && !edges_;
    if (is_lone_ && free.size() == 1) (lists_edges(free[0]) ? edges_ : nodes_).emplace();
    if (files_.is_one_file() && !free.empty() && !has_no_file(nodes_) && !has_no_file(edges_))
      (nodes_ ? edges_ : nodes_).emplace();
    for (std::optional<TableOptions>* table : {&nodes_, &edges_}) {
      if (has_no_file(*table) && free.size() == 1) (*table)->file = std::exchange(free, {})[0];
    }
    if ((!nodes_ && !edges_) || has_no_file(nodes_) || has_no_file(edges_)) refuse_choice();
    if (nodes_) return;
    // With no table of nodes, one of labels lists some of them.
    nodes_ = given_.labels;
    for (const char* usual : {"labels.csv", "label.csv", "target.csv", "targets.csv"}) {
      const bool is_there = !given_.has_plain_tables && !nodes_ && files_.members().has(usual) &&
                            std::ranges::count(files_.names(), usual, FileSet::name_of) > 0;
      const std::optional<Table> start = is_there ? files_.glance_at({usual}) : std::nullopt;
      if (start && usual_id_column(*start, true)) nodes_ = {usual};
    }
    tables_.lists_all_nodes = !nodes_;
  }

  [[noreturn]] void refuse_choice() const {
    const std::vector<std::string> names = files_.names();
    if (names.empty())
      fail("{}: holds no table. If it is in another format, set data.nodes and data.edges to null.", path_.string());
    refuse_layout(path_, given_,
                  fmt::format("{}: it is not clear which of {} holds the nodes or the edges.{}", path_.string(),
                              fmt::join(names, ", "),
                              std::ranges::any_of(names, is_csv)
                                  ? ""
                                  : " If each has the texts of one class, set data.format to class_files."));
  }

  /// The rows of the labels are the first nodes.
  void check_labels_meet_edges(const Dataset& dataset) const {
    const Graph& graph = dataset.graph;
    if (dataset.is_collection || graph.num_edges() == 0) return;
    const Tensor degrees =
        at::bincount(graph.incoming().indices, {}, graph.num_nodes()) + at::diff(graph.incoming().offsets);
    const Tensor is_alone = degrees.slice(0, 0, tables_.nodes->rows()).eq(0);
    const auto alone = is_alone.sum().item<int64_t>();
    if (2 * alone <= is_alone.numel()) return;
    const std::string fault = fmt::format(
        "{}: {} of its {} ids are in no edge, such as {}. The edges have ids such as {}.", tables_.nodes->name(), alone,
        is_alone.numel(), excerpt(dataset.node_ids[is_alone.nonzero()[0].item<int64_t>()]),
        excerpt(dataset.node_ids[degrees.argmax().item<int64_t>()]));
    if (alone == is_alone.numel()) fail("{} Spell them alike, or check data.labels.id.", fault);
    warn(fault);
  }

  static bool is_csv(const std::string& file) { return FileSet::name_of(file).ends_with(".csv"); }
  static bool has_no_file(const std::optional<TableOptions>& table) { return table && table->file.empty(); }

  bool is_named(const std::string& file) const {
    return std::ranges::any_of(std::array{&nodes_, &edges_, &given_.labels},
                               [&](const std::optional<TableOptions>* table) {
                                 return *table && FileSet::name_of((*table)->file) == FileSet::name_of(file);
                               });
  }

  bool lists_edges(const std::string& file) const {
    if (given_.has_plain_tables) return false;
    const std::optional<Table> start = files_.glance_at({file});
    return given_.bipartite == true ||
           (start && (numbered_ends(*start) || is_from_graph_database(*start, Level::edge)));
  }

  Table take(const TableOptions& named, Level level) {
    used_.push_back(named.file);
    Table table = files_.read(named, level);
    if (given_.has_plain_tables) return table;
    if (!named.header && header_looks_like_data(table)) {
      refuse_layout(
          path_, given_,
          fmt::format("{}: looks like data, and not like a header. If it is one, set data.{}s.header to true.",
                      table.header_place(), name_of(level)));
    }
    if (rename_graph_database_columns(table) && !nodes_ && !options_.bipartite) options_.bipartite = true;
    return table;
  }

  void read_edges() {
    if (!is_csv(edges_->file) && !edges_->source && !edges_->target && !edges_->header) {
      used_.push_back(edges_->file);
      GraphTables listed = parse_edge_lines(files_.open(edges_->file), options_);
      tables_.edges = std::move(listed.edges);
      tables_.is_undirected = std::move(listed.is_undirected);
      return;
    }
    const Table& table = tables_.edges.emplace(take(*edges_, Level::edge));
    std::optional<EndColumns>& ends = tables_.ends = usual_ends(table);
    const bool are_first = edges_->header == false || options_.bipartite == true ||
                           (given_.edges && table.header().size() == 2) || (edges_->source && edges_->target);
    if (!ends && are_first && table.header().size() > 1) {
      ends = edges_->source || edges_->target ? EndColumns{0, 1} : only_ids(table).value_or(EndColumns{0, 1});
      if (!edges_->header && !edges_->source && !only_ids(table))
        warn(fmt::format("{}: is read as a header. If it is an edge, set data.edges.header to false.",
                         table.header_place()));
    }
    if (!ends) {
      refuse_layout(path_, given_,
                    fmt::format("{}: has no columns \"source\" and \"target\", but {}.", table.header_place(),
                                excerpt(fmt::to_string(fmt::join(table.header(), ", ")))));
    }
    if (edges_->source) (*ends)[0] = named_column(table, *edges_->source, "data.edges.source");
    if (edges_->target) (*ends)[1] = named_column(table, *edges_->target, "data.edges.target");
    const auto& [source, target] = std::tie(table.header()[(*ends)[0]], table.header()[(*ends)[1]]);
    if ((*ends)[0] == (*ends)[1])
      fail("data.edges: \"{}\" is both the source and the target. Name two columns.", source);
    if (!options_.bipartite && !nodes_ && name_two_kinds(source, target))
      warn(fmt::format(
          "{} and {} are read as ids of the same nodes. Set data.bipartite to true if they are not, or else to false.",
          source, target));
  }

  void read_nodes() {
    const Table& table = tables_.nodes.emplace(take(*nodes_, Level::node));
    const bool needs_ids = edges_ || given_.labels;
    tables_.id = nodes_->id
                     ? named_column(table, *nodes_->id, tables_.lists_all_nodes ? "data.nodes.id" : "data.labels.id")
                     : usual_id_column(table, needs_ids);
    if (tables_.id || !needs_ids) return;
    if (nodes_->header == false || !tables_.lists_all_nodes) {
      tables_.id = 0;
      return;
    }
    refuse_layout(path_, given_,
                  fmt::format("{}: has no column \"id\", but {}.", table.header_place(),
                              excerpt(fmt::to_string(fmt::join(table.header(), ", ")))));
  }

  const std::filesystem::path& path_;
  const ReadOptions& given_;
  ReadOptions options_ = given_;  // with what the files say of themselves
  TableFiles files_;
  std::optional<TableOptions> nodes_ = given_.nodes;
  std::optional<TableOptions> edges_ = given_.edges;
  bool is_lone_ = false;
  std::vector<std::string> used_;
  GraphTables tables_;
};

}  // namespace

void join_given_labels(Dataset& dataset, const std::filesystem::path& path, const ReadOptions& options) {
  if (!options.labels) return;
  const TableOptions& named = *options.labels;
  const Table table = TableFiles(path, options).read(named, Level::node);
  if (!named.header && header_looks_like_data(table))
    fail("{}: looks like data, and not like a header. Set data.labels.header to false or true.", table.header_place());
  join_labels(dataset, table,
              named.id ? named_column(table, *named.id, "data.labels.id") : usual_id_column(table, true).value_or(0),
              options);
}

bool CsvReader::recognizes(const std::filesystem::path& path) const {
  if (is_file_of(path, {".csv", ".tsv"}) || is_parquet(path)) return true;
  const std::vector<std::string> tables = FileSet(path).names_ending_in(".csv");
  const auto has_usual_name = [](const std::string& name) {
    return name.find("nodes") != std::string::npos || name.find("edges") != std::string::npos;
  };
  return tables.size() == 1 || std::ranges::any_of(tables, has_usual_name);
}

Dataset CsvReader::read(const std::filesystem::path& path, const ReadOptions& options) const {
  return TableReading(path, options).read();
}

}  // namespace graphfit
