#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "io/stored_column.h"

namespace graphfit {

/// Cells under a header, with the place in its file of each row.
class Table {
 public:
  /// In JSON, which may be a single line, a row goes by its number in a list.
  enum class Places { lines, items };

  explicit Table(std::string name, std::vector<std::string> header = {}, Places places = Places::lines)
      : name_(std::move(name)), header_(std::move(header)), places_(places) {}

  /// Of columns that are equally long. Its rows go by their numbers, from 0.
  Table(std::string name, std::vector<std::string> header, std::vector<std::shared_ptr<const StoredColumn>> columns);

  void add_cell(std::string_view text) { starts_.push_back((text_ += text).size()); }
  /// Follows a cell for each column.
  void end_row(int64_t line) { lines_.push_back(line); }
  void set_separator(char separator) { separator_ = separator; }
  /// For a column that its format says is no number, whatever it looks like.
  void declare_string(size_t column) { strings_.insert(column); }
  /// Takes its name away, and a column without one is not read.
  void ignore_column(size_t column) { header_.at(column).clear(); }

  void rename_column(size_t column, std::string name) { header_.at(column) = std::move(name); }
  Table with_blanks(const std::function<bool(int64_t row, size_t column)>& is_blank) const;

  const std::string& name() const { return name_; }
  const std::vector<std::string>& header() const { return header_; }
  int64_t rows() const { return stored_.empty() ? std::ssize(lines_) : stored_rows_; }
  /// "nodes.csv:1"
  std::string header_place() const { return stored_.empty() ? name_ + ":" + std::to_string(header_line_) : name_; }
  bool is_string(size_t column) const { return strings_.contains(column); }
  /// Null in a table of text.
  const StoredColumn* stored(size_t column) const { return stored_.empty() ? nullptr : stored_[column].get(); }
  /// The first line of only separators that was passed over between two rows, or 0.
  int64_t inner_blank_line() const { return inner_blank_line_; }
  /// Where commas do not separate cells, they may be decimal commas.
  bool may_have_decimal_commas() const { return separator_ != ','; }

  /// The first of these columns that is there, in any letter case.
  std::optional<size_t> find(std::initializer_list<std::string_view> columns) const;
  std::optional<size_t> find(std::string_view column) const;
  /// The same, but a missing column is an error.
  size_t require(std::initializer_list<std::string_view> columns) const;
  size_t require(std::string_view column) const { return require({column}); }

  /// Row -1 is all blanks.
  std::string_view cell(int64_t row, size_t column) const {
    if (row < 0) return {};
    if (!stored_.empty()) return stored_[column]->cell(row);
    const size_t index = row * header_.size() + column;
    return {text_.data() + starts_[index], starts_[index + 1] - starts_[index]};
  }
  std::optional<double> number(int64_t row, size_t column) const;
  int64_t line(int64_t row) const { return stored_.empty() ? lines_.at(row) : row; }
  /// "nodes.csv:12"
  std::string place(int64_t row) const;

 private:
  friend class CsvParser;

  std::string name_;
  std::vector<std::string> header_;
  Places places_;
  char separator_ = ',';
  int64_t header_line_ = 1;
  int64_t inner_blank_line_ = 0;
  std::set<size_t> strings_;
  std::vector<std::shared_ptr<const StoredColumn>> stored_;  // in place of the text below
  int64_t stored_rows_ = 0;
  LongString text_;               // all cells, row by row
  LongVector<size_t> starts_{0};  // of each cell in text_, and the end of the last
  LongVector<int64_t> lines_;     // on which each row starts
};

}  // namespace graphfit
