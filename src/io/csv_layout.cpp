#include "io/csv_layout.h"

#include <algorithm>
#include <array>
#include <span>

#include "core/text.h"

namespace graphfit {
namespace {

/// Good enough to count them: a quote is only noted.
std::vector<std::string> rough_cells(std::string_view line, char separator) {
  std::vector<std::string> cells(1);
  bool quoted = false;
  for (const char letter : line) {
    quoted = quoted != (letter == '"');
    if (letter == separator && !quoted) {
      cells.emplace_back();
    } else if (letter != '"' && letter != ' ') {
      cells.back() += letter;
    }
  }
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return cells;
}

/// Up to the first line end that lies outside a quoted cell.
std::string_view first_record(std::string_view text) {
  bool quoted = false;
  for (size_t i = 0; i < text.size(); ++i) {
    const bool may_open = i == 0 || std::string_view(",;\t|\"").find(text[i - 1]) != std::string_view::npos;
    if (text[i] == '"') quoted = !quoted && may_open;
    if (!quoted && (text[i] == '\r' || text[i] == '\n')) return text.substr(0, i);
  }
  return text;
}

std::vector<std::string_view> first_filled_lines(std::string_view text) {
  constexpr size_t enough = 40;
  std::vector<std::string_view> lines;
  while (!text.empty() && lines.size() < enough) {
    const std::string_view line = first_record(text);
    if (line.find_first_not_of(" \t,;") != std::string_view::npos) lines.push_back(line);
    text.remove_prefix(std::min(line.size() + 1, text.size()));
  }
  return lines;
}

/// Whether a line has several names, and at least half of the lines below it are about as wide.
bool fits_as_header(std::string_view line, std::span<const std::string_view> below) {
  const char separator = likeliest_separator(line);
  const size_t width = rough_cells(line, separator).size();
  const auto is_wider = [&](std::string_view row) { return rough_cells(row, separator).size() > width; };
  const auto is_split = [&](std::string_view row) { return row.find(separator) != std::string_view::npos; };
  return width > 1 && 2 * std::ranges::count_if(below, is_wider) <= std::ssize(below) &&
         2 * std::ranges::count_if(below, is_split) >= std::ssize(below);
}

bool has_usual_names(std::string_view line) {
  const std::vector<std::string> cells = rough_cells(lower_case(line), likeliest_separator(line));
  constexpr std::array usual{"id", "label", "source", "target", "split", "graph"};
  return std::ranges::count_if(usual, [&](const char* name) { return std::ranges::count(cells, name) > 0; }) > 1;
}

}  // namespace

char likeliest_separator(std::string_view header) {
  return std::ranges::max(std::array{',', ';', '\t', '|'}, {},
                          [&](char letter) { return rough_cells(std::string(header) + '.', letter).size(); });
}

char separator_of_numbers(std::string_view line) {
  for (const char separator : {';', '\t', ','}) {
    if (line.find(separator) != std::string_view::npos) return separator;
  }
  return ' ';
}

bool has_double_colons(std::string_view line) {
  return line.find("::") != std::string_view::npos &&
         trim(line).find_first_not_of("0123456789.:") == std::string_view::npos;
}

int64_t count_titles(std::string_view start) {
  constexpr size_t most_titles = 20;
  const std::vector<std::string_view> lines = first_filled_lines(start);
  for (size_t header = 0; header + 1 < lines.size() && header <= most_titles; ++header) {
    const std::span below = std::span(lines).subspan(header + 1);
    const bool is_comment = lines[header].starts_with('#') && below[0].starts_with('#');
    if (has_usual_names(lines[header])) return static_cast<int64_t>(header);
    if (is_comment || has_usual_names(below[0]) || !fits_as_header(lines[header], below)) continue;
    // What has a number is a row, and what lay above it was a header that is too short.
    const std::vector<std::string> names = rough_cells(lines[header], likeliest_separator(lines[header]));
    if (std::ranges::any_of(names, [](const std::string& name) { return parse_real(name).has_value(); })) return 0;
    const bool is_lone_column = header == 1 && lines[0].find_first_of(" ,;\t#") == std::string_view::npos &&
                                lines[header].find(", ") != std::string_view::npos;
    return is_lone_column ? 0 : static_cast<int64_t>(header);
  }
  return 0;
}

}  // namespace graphfit
