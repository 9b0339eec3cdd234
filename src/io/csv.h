#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/byte_stream.h"

namespace graphfit {

/// A table with a header, as text. Quoting follows RFC 4180, and space around an unquoted cell is dropped. The
/// separator is the comma, semicolon or tab that the header uses most. Blank rows are passed over.
class CsvTable {
 public:
  /// With `none`, the first line is a row too, and `header()` only has its size.
  enum class Header { first_line, none };

  explicit CsvTable(std::unique_ptr<ByteStream> stream, Header header = Header::first_line);

  const std::string& name() const { return name_; }
  char separator() const { return separator_; }
  const std::vector<std::string>& header() const { return header_; }
  int64_t rows() const { return std::ssize(lines_); }

  /// The column of that name, in any letter case.
  std::optional<size_t> find(std::string_view column) const;
  /// The same, but a missing column is an error.
  size_t require(std::string_view column) const;

  std::string_view cell(int64_t row, size_t column) const {
    const size_t index = row * header_.size() + column;
    return std::string_view(text_).substr(starts_[index], starts_[index + 1] - starts_[index]);
  }
  /// A cell as a number. Where commas do not separate cells, they may be decimal commas.
  std::optional<double> number(int64_t row, size_t column) const;
  /// "nodes.csv:12"
  std::string place(int64_t row) const { return name_ + ":" + std::to_string(lines_[row]); }

 private:
  void read_header(class LineReader& lines, Header header);
  /// Appends the cells of the record that starts on the current line, and returns how many there were.
  size_t read_record(LineReader& lines);
  std::string_view read_quoted(LineReader& lines, std::string_view rest);

  std::string name_;
  char separator_ = ',';
  std::vector<std::string> header_;
  int64_t header_line_ = 0;
  std::string text_;               // all cells, row by row
  std::vector<size_t> starts_{0};  // of each cell in text_, and the end of the last
  std::vector<int64_t> lines_;     // on which each row starts
};

}  // namespace graphfit
