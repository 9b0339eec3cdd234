#pragma once

#include <memory>

#include "io/line_reader.h"
#include "io/table.h"

namespace graphfit {

struct CsvOptions {
  bool has_header = true;  ///< without one, the columns are called c0, c1 and so on
  bool drops_ragged_rows = false;
  bool fills_short_rows = false;
  bool may_have_spaces = false;   ///< as its separator, under a header that has no other
  bool skips_comments = false;    ///< the lines that start with # or %, above a table with no header
  bool may_repeat_names = false;  ///< the second "a" is then called "a_2"
  int64_t most_rows = INT64_MAX;
};

/// Quoting follows RFC 4180, and space around an unquoted cell is dropped. Blank rows are passed over, and so, with a
/// warning, are titles above the header, copies of the header, and a last row of totals.
Table read_csv(LineReader lines, const CsvOptions& options = {});
inline Table read_csv(std::unique_ptr<ByteStream> stream, const CsvOptions& options = {}) {
  return read_csv(LineReader(std::move(stream)), options);
}

/// A cell to write. One that a spreadsheet would run as a formula gets an apostrophe in front.
std::string csv_cell(std::string_view text);

}  // namespace graphfit
