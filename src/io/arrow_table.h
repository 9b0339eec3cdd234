#pragma once

#include "io/arrow_abi.h"
#include "io/table.h"

namespace graphfit {

/// Makes one table of Arrow streams that have the same columns, such as those of part files.
class ArrowTableBuilder {
 public:
  explicit ArrowTableBuilder(std::string name, int64_t most_rows = INT64_MAX)
      : name_(std::move(name)), most_rows_(most_rows) {}

  /// Reads the stream and releases it. `constants` are further columns, by name, with one cell for all its rows.
  void append(ArrowArrayStream stream, const std::string& part,
              const std::vector<std::pair<std::string, std::string>>& constants = {});
  bool is_full() const { return rows_ >= most_rows_; }
  std::pair<std::vector<std::string>, std::vector<std::shared_ptr<const StoredColumn>>> columns() &&;
  Table finish() &&;

 private:
  StoredColumn& column_for(const std::string& name, StoredColumn::Kind kind, const std::string& part);

  std::string name_;
  int64_t most_rows_;
  int64_t rows_ = 0;
  bool has_begun_ = false;
  std::vector<std::string> header_;
  std::vector<std::shared_ptr<StoredColumn>> columns_;
};

}  // namespace graphfit
