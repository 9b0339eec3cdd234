#include "data/related/table_source.h"

#include <ranges>

#include "core/text.h"
#include "data/related/related_data.h"
#include "data/tables/table_files.h"
#include "io/parquet_files.h"
#include "io/sqlite.h"

namespace graphfit {
namespace {

std::optional<std::string> find_table_among(const std::vector<std::string>& tables, const std::string& table) {
  auto found = std::ranges::find(tables, table);
  if (found == tables.end() && table.find('/') == std::string::npos)
    found = std::ranges::find(tables, lower_case(table_name(table)),
                              [](const std::string& own) { return lower_case(table_name(own)); });
  return found == tables.end() ? std::nullopt : std::optional(*found);
}

class FilesOfTables final : public TableSource {
 public:
  FilesOfTables(const std::filesystem::path& path, const ReadOptions& options)
      : TableSource(path.string()), files_(path, options), tables_(files_.names()) {
    if (files_.is_one_file() || !std::filesystem::is_directory(path)) return;
    // Beside CSV files, a `FileSet` passes over Parquet.
    for (const std::filesystem::path& entry : std::filesystem::directory_iterator(path)) {
      if (is_parquet(entry) && !find_table_among(tables_, entry.filename())) tables_.push_back(entry.filename());
    }
    std::ranges::sort(tables_);
  }

  std::vector<std::string> tables() const override { return tables_; }
  std::optional<std::string> find(const std::string& table) const override {
    if (auto listed = TableSource::find(table)) return listed;
    return std::filesystem::path(table).has_extension() && files_.has(table) ? std::optional(table) : std::nullopt;
  }
  std::shared_ptr<const Table> read(const std::string& table, int64_t most_rows) const override {
    return std::make_shared<Table>(files_.read({.file = table}, Level::node, most_rows));
  }

 private:
  TableFiles files_;
  std::vector<std::string> tables_;
};

class DatabaseTables final : public TableSource {
 public:
  DatabaseTables(const std::filesystem::path& path, const ReadOptions& options)
      : TableSource(path.string()), database_(path), beside_(path, options) {}

  std::vector<std::string> tables() const override { return database_.names(/*with_views=*/false); }
  std::optional<std::string> find(const std::string& table) const override {
    if (auto own = find_table_among(database_.names(/*with_views=*/true), table)) return own;
    return std::filesystem::path(table).has_extension() && beside_.has(table) ? std::optional(table) : std::nullopt;
  }
  std::shared_ptr<const Table> read(const std::string& table, int64_t most_rows) const override {
    const bool is_own = std::ranges::count(database_.names(/*with_views=*/true), table) > 0;
    return std::make_shared<Table>(is_own ? database_.read(table, most_rows)
                                          : beside_.read({.file = table}, Level::node, most_rows));
  }
  RelatedTable declared(const std::string& table) const override {
    RelatedTable own{key_of(table)};
    for (const auto& [column, other, key] : database_.foreign_keys(table)) {
      if (lower_case(key) == lower_case(key_of(other).value_or(""))) own.links[column] = other;
    }
    return own;
  }

 private:
  /// The column that the most links refer to, which need not be the primary key.
  std::optional<std::string> key_of(const std::string& table) const {
    std::map<std::string, int> references;
    for (const std::string& other : tables()) {
      for (const SqliteFile::ForeignKey& link : database_.foreign_keys(other)) {
        if (lower_case(link.table) == lower_case(table) && !link.key.empty()) ++references[link.key];
      }
    }
    if (references.empty()) return database_.primary_key(table);
    return std::ranges::max_element(references, {}, [](const auto& entry) { return entry.second; })->first;
  }

  SqliteFile database_;
  TableFiles beside_;
};

class TablesInMemory final : public TableSource {
 public:
  explicit TablesInMemory(std::map<std::string, std::shared_ptr<const Table>> tables)
      : TableSource("the data"), tables_(std::move(tables)) {}

  std::vector<std::string> tables() const override {
    std::vector<std::string> names(tables_.size());
    std::ranges::copy(std::views::keys(tables_), names.begin());
    return names;
  }
  std::shared_ptr<const Table> read(const std::string& table, int64_t /*most_rows*/) const override {
    return tables_.at(table);
  }

 private:
  std::map<std::string, std::shared_ptr<const Table>> tables_;
};

}  // namespace

std::shared_ptr<const TableSource> TableSource::open(const std::filesystem::path& path, const ReadOptions& options) {
  if (SqliteFile::recognizes(path)) return std::make_shared<DatabaseTables>(path, options);
  return std::make_shared<FilesOfTables>(path, options);
}

std::shared_ptr<const TableSource> TableSource::holding(std::map<std::string, std::shared_ptr<const Table>> tables) {
  return std::make_shared<TablesInMemory>(std::move(tables));
}

std::optional<std::string> TableSource::find(const std::string& table) const {
  return find_table_among(tables(), table);
}

}  // namespace graphfit
