#include "data/tables/table_files.h"

#include "core/fail.h"
#include "core/muted_warnings.h"
#include "core/text.h"
#include "io/parquet_files.h"

namespace graphfit {
namespace {

/// In their own spelling.
std::vector<std::string> files_of_data(const FileSet& files, std::initializer_list<std::string_view> endings,
                                       const std::vector<std::string>& left_out) {
  std::vector<std::string> found;
  for (const std::string_view ending : endings) {
    for (const std::string& name : files.names_ending_in(ending)) {
      const bool is_about_data = name.starts_with("readme") || name.starts_with("licen");
      if (!is_about_data && std::ranges::count(left_out, name, FileSet::name_of) == 0)
        found.push_back(files.spelling(name));
    }
  }
  return found;
}

}  // namespace

TableFiles::TableFiles(const std::filesystem::path& path, const ReadOptions& options)
    : members_(path),
      options_(options),
      is_one_file_(std::filesystem::is_directory(path) ? is_parquet_folder(path) : !archive_members(path)) {}

std::vector<std::string> TableFiles::names() const {
  const std::filesystem::path& path = members_.path();
  if (is_one_file_ && std::filesystem::is_directory(path) && !has_parquet_name(path)) return {"parts.parquet"};
  if (is_one_file_) return {path.filename()};
  return files_of_data(members_, {".csv", ".txt", ".edges", ".edgelist"}, options_.exclude);
}

std::optional<std::string> TableFiles::usual_table(Level level) const {
  const std::string word = name_of(level) + "s";
  std::vector<std::string> tables = files_of_data(members_, {".csv"}, options_.exclude);
  if (const auto plain = std::ranges::find(tables, word + ".csv", FileSet::name_of); plain != tables.end())
    return *plain;
  // As in Gephi's "got-nodes.csv" and "work [Nodes].csv".
  const auto has_word = [&](const std::string& name) { return lower_case(name).find(word) != std::string::npos; };
  const bool are_named = std::ranges::any_of(tables, has_word);
  std::erase_if(tables, [&](const std::string& name) {
    if (are_named) return !has_word(name);
    const std::optional<Table> start = glance_at({name});
    return !start || !is_from_graph_database(*start, level);
  });
  if (tables.size() > 1) {
    fail("{}: has several tables of {}: {}. Name one in data.{}.", members_.path().string(), word,
         fmt::join(tables, ", "), word);
  }
  return tables.empty() ? std::nullopt : std::optional(tables[0]);
}

std::filesystem::path TableFiles::on_disk(const std::string& file) const {
  const std::filesystem::path& path = members_.path();
  if (!is_one_file_) return std::filesystem::is_directory(path) ? path / file : path.parent_path() / file;
  return file == names()[0] ? path : path.parent_path() / file;
}

bool TableFiles::has(const std::string& file) const {
  std::error_code absent;
  return members_.has(FileSet::name_of(file)) || std::filesystem::exists(on_disk(file), absent);
}

std::unique_ptr<ByteStream> TableFiles::open(const std::string& file) const {
  if (!has(file)) {
    fail("{}: there is no {} {} it. {}", members_.path().string(), excerpt(file), is_one_file_ ? "beside" : "in",
         is_one_file_ ? "Check its name." : suggest(file, names()));
  }
  const bool is_member = file.find('/') == std::string::npos && members_.has(FileSet::name_of(file));
  const bool is_on_disk = !is_member && std::filesystem::exists(on_disk(file));
  return in_encoding(is_on_disk ? decompressed(open_file(on_disk(file))) : members_.open(FileSet::name_of(file)),
                     options_.encoding);
}

Table TableFiles::read(const TableOptions& table, Level level, int64_t most_rows) const {
  if (std::error_code absent; std::filesystem::exists(on_disk(table.file), absent) && is_parquet(on_disk(table.file)))
    return read_parquet(on_disk(table.file), most_rows);
  if (const std::string name = FileSet::name_of(table.file);
      members_.has(name) && has_parquet_name(members_.spelling(name))) {
    return members_.is_archive() ? read_parquet(*members_.open(name), most_rows)
                                 : read_parquet(members_.location(name), most_rows);
  }
  CsvOptions layout = csv_options(options_);
  layout.has_header = table.header.value_or(true);
  layout.may_have_spaces = level == Level::edge || !FileSet::name_of(table.file).ends_with(".csv");
  layout.may_repeat_names = level == Level::edge && table.source.has_value();
  layout.skips_comments = true;
  layout.most_rows = most_rows;
  return read_csv(open(table.file), layout);
}

std::optional<Table> TableFiles::glance_at(const TableOptions& table) const {
  return tried(
      [&] { return read({.file = table.file, .source = "0", .header = table.header}, Level::edge, rows_in_a_glance); });
}

void warn_of_unread_files(const FileSet& files, const std::vector<std::string>& used, const ReadOptions& options) {
  std::vector<std::string> known = options.exclude;
  known.insert(known.end(), used.begin(), used.end());
  if (options.labels) known.push_back(options.labels->file);
  const std::vector<std::string> unread = files_of_data(files,
                                                        {".csv", ".txt", ".edges", ".edgelist", ".graphml", ".gexf",
                                                         ".gml", ".dot", ".net", ".mtx", ".content", ".cites"},
                                                        known);
  if (unread.empty()) return;
  warn(fmt::format(
      "{}: {} {} not read. data.nodes, data.edges and data.labels name tables to read, and data.exclude may list "
      "files to leave out.",
      files.path().string(), fmt::join(unread, ", "), unread.size() == 1 ? "is" : "are"));
}

}  // namespace graphfit
