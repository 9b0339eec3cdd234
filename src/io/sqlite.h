#pragma once

#include <filesystem>
#include <memory>

#include "io/table.h"

struct sqlite3;

namespace graphfit {

/// An SQLite database, opened for reading alone.
class SqliteFile {
 public:
  /// By its first bytes, whatever its name.
  static bool recognizes(const std::filesystem::path& path);

  explicit SqliteFile(const std::filesystem::path& path);

  /// Its tables, and if asked for its views.
  std::vector<std::string> names(bool with_views) const;
  /// The columns of blobs are left out.
  Table read(const std::string& table, int64_t most_rows = INT64_MAX) const;

  /// What the schema declares, of single columns.
  std::optional<std::string> primary_key(const std::string& table) const;
  struct ForeignKey {
    std::string column;
    std::string table;
    std::string key;  ///< of that table
  };
  std::vector<ForeignKey> foreign_keys(const std::string& table) const;

 private:
  class Query;

  std::string name_;
  std::shared_ptr<sqlite3> database_;
};

}  // namespace graphfit
