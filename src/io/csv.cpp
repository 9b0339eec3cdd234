#include "io/csv.h"

#include <algorithm>
#include <array>
#include <set>

#include "core/fail.h"
#include "core/text.h"
#include "io/line_reader.h"

namespace graphfit {
namespace {

char likeliest_separator(std::string_view header) {
  std::string unquoted;
  bool quoted = false;
  for (const char letter : header) {
    quoted = quoted != (letter == '"');
    if (!quoted) unquoted += letter;
  }
  return std::ranges::max(std::array{',', ';', '\t'}, {},
                          [&](char letter) { return std::ranges::count(unquoted, letter); });
}

/// Such a row may have more decimal commas than separators, or only the spaces that NumPy writes.
char separator_of_numbers(std::string_view line) {
  for (const char separator : {';', '\t', ','}) {
    if (line.find(separator) != std::string_view::npos) return separator;
  }
  return ' ';
}

}  // namespace

CsvTable::CsvTable(std::unique_ptr<ByteStream> stream, Header header) : name_(stream->name()) {
  LineReader lines(std::move(stream));
  read_header(lines, header);
  while (lines.next_filled()) {
    const int64_t line = lines.number();
    const size_t first = starts_.size() - 1;
    const size_t cells = read_record(lines);
    if (starts_[first] == text_.size()) {  // only separators
      starts_.resize(first + 1);
      continue;
    }
    // Spreadsheets pad rows with empty cells.
    if (cells < header_.size() || starts_[first + header_.size()] != text_.size()) {
      fail(
          "{}:{}: has {}, but the header on line {} has {}. The header must come first, and a cell that holds \"{}\" "
          "needs quotes.",
          name_, line, counted(static_cast<int64_t>(cells), "cell"), header_line_, header_.size(), separator_);
    }
    starts_.resize(first + header_.size() + 1);
    lines_.push_back(line);
  }
}

void CsvTable::read_header(LineReader& lines, Header header) {
  bool declared = false;
  while (text_.empty()) {
    if (!lines.next_filled()) fail("{}: is empty. A table starts with a header that names its columns.", name_);
    if (lines.line().size() == 5 && lines.line().starts_with("sep=")) {  // Excel's hint
      separator_ = lines.line().back();
      declared = true;
      continue;
    }
    if (!declared) separator_ = likeliest_separator(lines.line());
    if (!declared && header == Header::none) separator_ = separator_of_numbers(lines.line());
    header_line_ = lines.number();
    starts_ = {0};
    read_record(lines);
  }
  for (size_t i = 0; starts_[i] < text_.size(); ++i)
    header_.push_back(text_.substr(starts_[i], starts_[i + 1] - starts_[i]));
  if (header == Header::none) {
    starts_.resize(header_.size() + 1);
    return lines_.push_back(header_line_);
  }
  std::set<std::string> seen;
  for (const std::string& column : header_) {
    if (!column.empty() && !seen.insert(column).second) {
      fail("{}:{}: has two columns named {}. Rename one.", name_, header_line_, excerpt(column));
    }
  }
  text_.clear();
  starts_ = {0};
}

size_t CsvTable::read_record(LineReader& lines) {
  std::string_view rest = lines.line();
  for (size_t cells = 1;; ++cells) {
    while (rest.starts_with(' ')) rest.remove_prefix(1);
    const bool quoted = rest.starts_with('"');
    if (quoted) rest = read_quoted(lines, rest.substr(1));
    const size_t end = rest.find(separator_);
    const std::string_view plain = trim(rest.substr(0, end));
    if (quoted && !plain.empty()) {
      fail("{}: {} follows a closing quote. Write a quote inside a cell as \"\".", lines.place(), excerpt(plain));
    }
    text_ += plain;
    starts_.push_back(text_.size());
    if (end == std::string_view::npos) return cells;
    rest.remove_prefix(end + 1);
  }
}

/// Appends a quoted cell, which may span lines, and returns what follows its closing quote.
std::string_view CsvTable::read_quoted(LineReader& lines, std::string_view rest) {
  const int64_t opened = lines.number();
  while (true) {
    const size_t quote = rest.find('"');
    text_ += rest.substr(0, quote);
    if (quote == std::string_view::npos) {
      if (!lines.next()) fail("{}:{}: a quote opens here and never closes.", name_, opened);
      text_ += '\n';
      rest = lines.line();
    } else if (rest.substr(quote).starts_with("\"\"")) {
      text_ += '"';
      rest.remove_prefix(quote + 2);
    } else {
      return rest.substr(quote + 1);
    }
  }
}

std::optional<size_t> CsvTable::find(std::string_view column) const {
  auto match = std::ranges::find(header_, column);
  if (match == header_.end()) match = std::ranges::find(header_, lower_case(column), lower_case);
  return match == header_.end() ? std::nullopt : std::optional<size_t>(match - header_.begin());
}

size_t CsvTable::require(std::string_view column) const {
  if (const auto index = find(column)) return *index;
  fail("{}:{}: needs a column named \"{}\", but its header is {}.", name_, header_line_, column,
       excerpt(fmt::to_string(fmt::join(header_, ", "))));
}

std::optional<double> CsvTable::number(int64_t row, size_t column) const {
  const std::string_view text = trim(cell(row, column));
  if (const auto value = parse_real(text); value || separator_ == ',') return value;
  std::string with_point(text);
  std::ranges::replace(with_point, ',', '.');
  return parse_real(with_point);
}

}  // namespace graphfit
