#pragma once

#include <memory>

#include "graphfit/data/reader.h"
#include "io/table.h"

namespace graphfit {

/// Where related tables come from: files, a database, or a program's memory.
class TableSource {
 public:
  /// A folder, an archive, an SQLite file, or one table and those beside it.
  static std::shared_ptr<const TableSource> open(const std::filesystem::path& path, const ReadOptions& options);
  static std::shared_ptr<const TableSource> holding(std::map<std::string, std::shared_ptr<const Table>> tables);

  explicit TableSource(std::string name) : name_(std::move(name)) {}
  virtual ~TableSource() = default;

  /// What messages call it.
  const std::string& name() const { return name_; }
  /// Those that it shows unasked, as it spells them.
  virtual std::vector<std::string> tables() const = 0;
  /// Its own spelling of a table, which a config may give in any letter case and with or without an ending.
  virtual std::optional<std::string> find(const std::string& table) const;
  /// Of one that `find` gave.
  virtual std::shared_ptr<const Table> read(const std::string& table, int64_t most_rows = INT64_MAX) const = 0;
  /// The key and the links that it knows of.
  virtual RelatedTable declared(const std::string& /*table*/) const { return {}; }

 private:
  std::string name_;
};

}  // namespace graphfit
