#include "core/fail.h"
#include "core/text.h"
#include "data/formats/formats.h"
#include "data/readers/readers.h"
#include "data/tables/join.h"
#include "io/file_set.h"

namespace graphfit {
namespace {

/// "nodes.csv", or else the only name with that word, as in Gephi's "got-nodes.csv" and "work [Nodes].csv".
std::optional<std::string> table_of(const FileSet& files, const std::string& word) {
  if (files.has(word + ".csv")) return word + ".csv";
  std::vector<std::string> names = files.names_ending_in(".csv");
  std::erase_if(names, [&](const std::string& name) { return name.find(word) == std::string::npos; });
  if (names.size() > 1) {
    fail("{}: has several tables of {}: {}. Name one {}.csv, or move the others.", files.path().string(), word,
         fmt::join(names, ", "), word);
  }
  return names.empty() ? std::nullopt : std::optional(names[0]);
}

}  // namespace

bool CsvReader::recognizes(const std::filesystem::path& path) const {
  if (is_file_of(path, {".csv", ".tsv"})) return true;
  const FileSet files(path);
  return table_of(files, "nodes") || table_of(files, "edges") || files.names_ending_in(".csv").size() == 1;
}

Dataset CsvReader::read(const std::filesystem::path& path, const ReadOptions& options) const {
  const FileSet files(path);
  const auto read_table = [&](const std::optional<std::string>& name) {
    return name ? std::optional(read_csv(files.open(*name), csv_options(options))) : std::nullopt;
  };
  GraphTables tables{read_table(files.has("graphs.csv") ? std::optional<std::string>("graphs.csv") : std::nullopt),
                     read_table(table_of(files, "nodes")), read_table(table_of(files, "edges"))};
  if (tables.nodes && !tables.edges)
    warn(fmt::format("{}: has no edges.csv, so the data has no edges.", path.string()));
  if (tables.nodes || tables.edges) return join_tables(tables, options);

  const Table& table = tables.nodes.emplace(read_csv(open_only_file(path, {".csv"}), csv_options(options)));
  if (std::filesystem::exists(path.parent_path() / "edges.csv") || (table.find("source") && table.find("target"))) {
    warn(
        fmt::format("{}: a single table is read as nodes with no edges. For a graph, name a folder with nodes.csv and "
                    "edges.csv, or "
                    "for edges alone, set data.format to edge_list.",
                    path.string()));
  }
  return join_tables(tables, options);
}

}  // namespace graphfit
