#pragma once

// From one table of text to typed columns. In an option, TABLE.COLUMN is a column of one table, and a bare name is that
// column in all that have it.

#include "data/related/related_data.h"
#include "data/related/table_source.h"

namespace graphfit {

/// Those names that are for the table, with no table in front.
std::vector<std::string> names_in_table(const std::vector<std::string>& names, const std::string& table);

/// The same for a mapping, in which TABLE.COLUMN counts before a bare name.
template <class Value>
std::map<std::string, Value> entries_of_table(const std::map<std::string, Value>& entries, const std::string& table) {
  std::map<std::string, Value> own = entries;
  for (const auto& [name, value] : entries) {
    if (const std::string column = names_in_table({name}, table)[0]; column != name)
      own.insert_or_assign(column, value);
  }
  return own;
}

/// One table, with the blanks of `data.missing`, and the columns that have been taken for a role.
class TableColumns {
 public:
  TableColumns(const TableSource& source, const std::string& spelling, std::string name, const ReadOptions& options);

  const Table& table() const { return *table_; }
  int64_t rows() const { return table_->rows(); }

  /// `key` is the option that names it.
  size_t take(const std::string& column, const std::string& key);
  Keys keys(size_t column) const;
  /// A blank is infinite.
  Times times(size_t column) const;

  /// The other columns; if some are `wanted`, only those and the ones that `data.types` names. Unless it `is_strict`, a
  /// column that nothing names and that cannot be read is left out with a warning.
  Dataset rest(const std::optional<std::vector<std::string>>& wanted, bool is_strict) const;

 private:
  std::shared_ptr<const Table> table_;
  ReadOptions options_;
  std::string name_;
  std::vector<std::optional<size_t>> taken_;
};

}  // namespace graphfit
