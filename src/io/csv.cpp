#include "io/csv.h"

#include <algorithm>
#include <cmath>

#include "core/text.h"
#include "io/csv_layout.h"
#include "io/limits.h"

namespace graphfit {

class CsvParser {
 public:
  CsvParser(LineReader lines, const CsvOptions& options)
      : table_(lines.name()), lines_(std::move(lines)), options_(options) {}

  Table parse() && {
    read_header();
    while (table_.rows() < options_.most_rows && lines_.next_filled()) read_row();
    if (ragged_rows_ > 0) {
      warn(fmt::format("{}:{}: {} with the wrong number of cells, from this one on.", table_.name_, first_ragged_line_,
                       (options_.drops_ragged_rows ? "dropping " : "filling ") + counted(ragged_rows_, "row")));
    }
    if (options_.has_header && ends_in_totals()) {
      warn(fmt::format("{}: is a row of totals, and is left out.", table_.place(table_.rows() - 1)));
      table_.lines_.pop_back();
    }
    return std::move(table_);
  }

 private:
  void read_header() {
    std::optional<char> declared;
    int64_t titles = options_.has_header ? count_titles(lines_.upcoming()) : 0;
    while (table_.text_.empty()) {
      if (!lines_.next_filled())
        fail("{}: is empty. A table starts with a header that names its columns.", table_.name_);
      const std::string_view line = lines_.line();
      if (line.starts_with("sep=") && line.size() >= 5) {  // Excel's hint
        declared = line[4];
        titles = options_.has_header ? count_titles(lines_.upcoming()) : 0;
      } else if (options_.skips_comments && !options_.has_header && line.find_first_of("#%") == 0) {
        continue;
      } else if (titles > 0) {
        if (line.find_first_not_of(" \t,;") == std::string_view::npos) continue;
        if (--titles == 0) warn(fmt::format("{}: is read as a title above the header.", lines_.place()));
      } else {
        has_double_colons_ = !declared && has_double_colons(line);
        table_.separator_ = has_double_colons_ ? ':' : declared.value_or(separator_of(line));
        table_.header_line_ = lines_.number();
        is_header_quoted_ = options_.has_header && line.starts_with('"') && !line.starts_with("\"\"");
        cut_back_to(0);
        read_record(line.starts_with("# ") ? line.substr(2) : line);  // as NumPy writes a header
      }
    }
    const auto& starts = table_.starts_;
    for (size_t i = 0; starts[i] < table_.text_.size(); ++i)
      table_.header_.emplace_back(trim(std::string_view(table_.text_).substr(starts[i], starts[i + 1] - starts[i])));
    cut_back_to(options_.has_header ? 0 : table_.header_.size());
    if (options_.has_header) return check_names();
    for (size_t i = 0; i < table_.header_.size(); ++i) table_.header_[i] = fmt::format("c{}", i);
    table_.end_row(table_.header_line_);
  }

  char separator_of(std::string_view first_line) const {
    const char likeliest = likeliest_separator(first_line);
    if (first_line.find(likeliest) == std::string_view::npos)
      return options_.has_header && !options_.may_have_spaces ? likeliest : ' ';
    // Decimal commas may outnumber the separators, but a quoted cell may hold any.
    const bool may_be_numbers =
        !options_.has_header && likeliest == ',' && first_line.find('"') == std::string_view::npos;
    return may_be_numbers ? separator_of_numbers(first_line) : likeliest;
  }

  void check_names() {
    std::set<std::string> seen;
    for (std::string& column : table_.header_) {
      if (options_.may_repeat_names && seen.contains(column) && !column.empty() && !parse_real(column)) column += "_2";
      if (column.empty() || seen.insert(column).second) continue;
      fail("{}:{}: has two columns named {}. {}", table_.name_, table_.header_line_, excerpt(column),
           parse_real(column) ? "If that line is no header, say so, as in data.nodes: {header: false}; graphfit init "
                                "proposes such keys."
                              : "Rename one.");
    }
  }

  void read_row() {
    const int64_t line = lines_.number();
    const size_t first = table_.starts_.size() - 1;
    const bool starts_quoted = lines_.line().starts_with('"');
    const size_t cells = read_record(lines_.line());
    if (table_.starts_[first] == table_.text_.size()) {  // only separators
      if (blank_line_ == 0 && table_.rows() > 0) blank_line_ = line;
      return cut_back_to(first);
    }
    table_.inner_blank_line_ = blank_line_;
    // R's write.table has no name for its row names.
    if (table_.rows() == 0 && is_header_quoted_ && starts_quoted && cells == table_.header_.size() + 1 &&
        table_.starts_[cells - 1] != table_.text_.size())
      table_.header_.insert(table_.header_.begin(), "");
    const size_t width = table_.header_.size();
    // Spreadsheets pad rows with empty cells.
    const bool is_long = cells > width && table_.starts_[first + width] != table_.text_.size();
    if (cells < width || is_long) {
      if (!options_.drops_ragged_rows && (is_long || !options_.fills_short_rows)) refuse_ragged(line, cells);
      if (ragged_rows_++ == 0) first_ragged_line_ = line;
      if (options_.drops_ragged_rows) return cut_back_to(first);
    }
    table_.starts_.resize(first + width + 1, table_.text_.size());
    if (options_.has_header && width > 1 && repeats_header(table_.rows())) {
      warn(fmt::format("{}:{}: repeats the header, and is left out.", table_.name_, line));
      return cut_back_to(first);
    }
    table_.end_row(line);
  }

  [[noreturn]] void refuse_ragged(int64_t line, size_t cells) const {
    fail("{}:{}: has {}, but the header on line {} has {}. {}", table_.name_, line,
         counted(static_cast<int64_t>(cells), "cell"), table_.header_line_, table_.header_.size(),
         cells < table_.header_.size() ? "Complete or remove the row, or set data.repair.ragged_rows to fill or drop."
                                       : "The header must come first, and a cell that holds the separator needs "
                                         "quotes. Or set data.repair.ragged_rows to drop.");
  }

  bool repeats_header(int64_t row) const {
    for (size_t column = 0; column < table_.header_.size(); ++column) {
      if (table_.cell(row, column) != table_.header_[column]) return false;
    }
    return !table_.number(row, table_.header_.size() - 1);
  }

  /// By its word and by a sum, since a company may well be named Total.
  bool ends_in_totals() const {
    const int64_t last = table_.rows() - 1;
    if (last < 2) return false;
    bool is_named = false;
    for (size_t column = 0; column < table_.header_.size(); ++column) {
      std::string word = lower_case(table_.cell(last, column));
      if (word.ends_with(':')) word.pop_back();
      is_named |= word == "total" || word == "totals" || word == "grand total" || word == "sum";
    }
    for (size_t column = 0; is_named && column < table_.header_.size(); ++column) {
      const double total = table_.number(last, column).value_or(0);
      double sum = 0;
      for (int64_t row = 0; row < last; ++row) sum += table_.number(row, column).value_or(0);
      if (total != 0 && std::abs(sum - total) <= 1e-3 * std::abs(total)) return true;
    }
    if (is_named) warn(fmt::format("{}: is read as data. If it is a row of totals, remove it.", table_.place(last)));
    return false;
  }

  void cut_back_to(size_t cells) {
    table_.starts_.resize(cells + 1);
    table_.text_.resize(table_.starts_.back());
  }

  /// Appends the cells of the record that starts with `rest`, and returns how many there were.
  size_t read_record(std::string_view rest) {
    if (table_.separator_ == ' ') rest = trim(rest);
    for (size_t cells = 1;; ++cells) {
      while (rest.starts_with(' ')) rest.remove_prefix(1);
      const bool quoted = rest.starts_with('"');
      if (quoted) rest = read_quoted(rest.substr(1));
      const size_t end = has_double_colons_ ? rest.find("::") : rest.find(table_.separator_);
      const std::string_view plain = trim(rest.substr(0, end));
      if (quoted && !plain.empty())
        fail("{}: {} follows a closing quote. Write a quote inside a cell as \"\".", lines_.place(), excerpt(plain));
      check_length(plain.size(), lines_.number());
      table_.add_cell(plain);
      if (end == std::string_view::npos) return cells;
      rest.remove_prefix(end + (has_double_colons_ ? 2 : 1));
    }
  }

  /// Appends a quoted cell, which may span lines, and returns what follows its closing quote.
  std::string_view read_quoted(std::string_view rest) {
    const int64_t opened = lines_.number();
    for (LongString& text = table_.text_;;) {
      const size_t quote = rest.find('"');
      text += rest.substr(0, quote);
      check_length(text.size() - table_.starts_.back(), opened);
      if (quote == std::string_view::npos) {
        if (!lines_.next()) fail("{}:{}: a quote opens here and never closes.", table_.name_, opened);
        text += '\n';
        rest = lines_.line();
      } else if (rest.substr(quote).starts_with("\"\"")) {
        text += '"';
        rest.remove_prefix(quote + 2);
      } else {
        return rest.substr(quote + 1);
      }
    }
  }

  void check_length(size_t bytes, int64_t line) const {
    if (bytes > limit::cell_bytes)
      fail("{}:{}: has a cell of over {} MiB. Look for a stray quote.", table_.name_, line, limit::cell_bytes >> 20);
  }

  Table table_;
  LineReader lines_;
  CsvOptions options_;
  int64_t ragged_rows_ = 0;
  bool is_header_quoted_ = false;
  bool has_double_colons_ = false;
  int64_t blank_line_ = 0;
  int64_t first_ragged_line_ = 0;
};

Table read_csv(LineReader lines, const CsvOptions& options) { return CsvParser(std::move(lines), options).parse(); }

std::string csv_cell(std::string_view text) {
  const bool is_formula = trim(text).find_first_of("=+-@") == 0 && !parse_real(text);
  std::string cell = is_formula ? "'" : "";
  for (const char letter : text) cell.append(letter == '"' ? 2 : 1, letter);
  return cell.find_first_of(",;\t\"\r\n") == std::string::npos && trim(cell) == cell ? cell : '"' + cell + '"';
}

}  // namespace graphfit
