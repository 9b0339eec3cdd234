#pragma once

#include "data/tables/join.h"
#include "io/file_set.h"

namespace graphfit {

/// The tables that `data.path` leads to: those of a folder or archive, or one file and those beside it.
class TableFiles {
 public:
  static constexpr int64_t rows_in_a_glance = 2000;

  TableFiles(const std::filesystem::path& path, const ReadOptions& options);

  const FileSet& members() const { return members_; }
  bool is_one_file() const { return is_one_file_; }
  /// The one file, or the members that end like tables or text, less those in `data.exclude`.
  std::vector<std::string> names() const;
  /// That of the nodes or the edges, if its name or the marks of a graph database tell.
  std::optional<std::string> usual_table(Level level) const;

  bool has(const std::string& file) const;
  std::unique_ptr<ByteStream> open(const std::string& file) const;
  /// As a config names it.
  Table read(const TableOptions& table, Level level, int64_t most_rows = INT64_MAX) const;
  /// Its first rows, with no warning; nothing if it is no table.
  std::optional<Table> glance_at(const TableOptions& table) const;

 private:
  std::filesystem::path on_disk(const std::string& file) const;

  FileSet members_;
  ReadOptions options_;
  bool is_one_file_;
};

/// Names each file that looks like data, and is neither `used` nor in `data.labels` or `data.exclude`.
void warn_of_unread_files(const FileSet& files, const std::vector<std::string>& used, const ReadOptions& options);

}  // namespace graphfit
