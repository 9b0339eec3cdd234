// An edge on each line, as SNAP, KONECT, NetworkX and igraph write them.

#include "core/fail.h"
#include "core/text.h"
#include "data/formats/formats.h"
#include "data/tables/join.h"
#include "io/csv_layout.h"
#include "io/line_reader.h"

namespace graphfit {
namespace {

bool names_the_ends(const std::vector<std::string_view>& cells) {
  constexpr std::array starts{"source", "src", "from", "fromnodeid", "node1", "node_1", "id1", "id_1"};
  return cells.size() > 1 && std::ranges::count(starts, lower_case(cells[0])) > 0 && !parse_real(cells[1]);
}

/// Two words above numbers, or such as "protein1 protein2", of which neither comes again.
bool looks_like_header(const std::vector<std::string_view>& cells, std::string_view below) {
  if (cells.size() < 2 || cells[0].empty() || cells[1].empty() || std::ranges::count(below, '\n') < 2) return false;
  for (const std::string_view cell : {cells[0], cells[1]}) {
    if (parse_real(cell) || below.find(cell) != std::string_view::npos) return false;
  }
  const std::string_view stem = cells[0].substr(0, cells[0].size() - 1);
  return below.find_first_not_of("0123456789.,;-+e\" \t\r\n") == std::string_view::npos ||
         (cells.size() > 2 && !cells[2].empty() && !parse_real(cells[2])) ||
         (cells[0].ends_with('1') && cells[1] == std::string(stem) + '2' && below.find(stem) == std::string_view::npos);
}

/// NetworkX writes an edge's attributes as a Python dictionary. Of those, the weight is kept.
std::string_view weight_in(std::string_view dictionary) {
  constexpr std::string_view key = "'weight':";
  const size_t start = dictionary.find(key);
  const std::string_view rest = start == std::string_view::npos ? "" : dictionary.substr(start + key.size());
  const std::string_view value = trim(rest.substr(0, rest.find_first_of(",})")));
  return value.substr(value.find('(') + 1);  // np.float64(0.5)
}

class EdgeLines {
 public:
  EdgeLines(LineReader lines, const ReadOptions& options) : lines_(std::move(lines)), options_(csv_options(options)) {}

  GraphTables parse() && {
    int64_t ragged = 0;
    while (lines_.next_filled()) {
      const std::string_view line = trim(lines_.line());
      if (line.starts_with('#') || line.starts_with('%')) {
        if (!edges_) read_comment(trim(line.substr(1)));
        continue;
      }
      std::vector<std::string_view> cells = cells_of(line);
      // Of the blank cells at the end of a line, those that a column is there for.
      const size_t written = separator_ == ' ' ? 0 : std::ranges::count(lines_.line(), separator_) + 1;
      cells.resize(std::max(cells.size(), std::min<size_t>(written, edges_ ? edges_->header().size() : 3)));
      if (!edges_ && !start_table(cells)) continue;
      const size_t width = edges_->header().size();
      if (cells.size() != width) {
        if (!options_.drops_ragged_rows && (!options_.fills_short_rows || cells.size() > width)) {
          fail("{}: has {}, but the first edge has {}. Correct it, or set data.repair.ragged_rows to fill or drop.",
               lines_.place(), counted(std::ssize(cells), "value"), width);
        }
        if (ragged++ == 0) warn(fmt::format("{}: is the first line with the wrong number of values.", lines_.place()));
        if (options_.drops_ragged_rows) continue;
      }
      for (size_t i = 0; i < width; ++i) {
        const std::string_view cell = i < cells.size() ? cells[i] : "";
        is_bipartite_&& i < 2 ? edges_->add_cell(fmt::format("{}{}", i == 0 ? "row" : "column", cell))
                              : edges_->add_cell(cell);
      }
      edges_->end_row(lines_.number());
      has_weight_ |= cells.size() > 2 && !cells[2].empty();
    }
    if (!edges_) fail("{}: holds no edge. Each line needs a source and a target.", lines_.name());
    std::vector<bool> is_undirected(is_undirected_ ? edges_->rows() : 0, true);
    if (edges_->header().size() == 3 && !has_weight_) edges_->ignore_column(2);
    return {.edges = std::move(edges_), .is_undirected = std::move(is_undirected)};
  }

 private:
  void read_comment(std::string_view comment) {
    const std::string lower = lower_case(comment);
    is_undirected_ |= lower.starts_with("undirected") || lower.starts_with("sym ");
    is_bipartite_ |= lower.starts_with("bip ");  // KONECT numbers each side from 1
    if (const auto words = split_words(comment); names_the_ends(words)) names_.assign(words.begin(), words.end());
  }

  std::vector<std::string_view> cells_of(std::string_view line) {
    const size_t brace = line.ends_with('}') ? line.find('{') : std::string_view::npos;
    const std::string_view plain = trim(line.substr(0, brace));
    if (separator_ == 0) {
      const std::vector<std::string_view> words = split_words(plain);
      const bool is_decimal_comma =
          words.size() > 2 && plain.find(',') >= static_cast<size_t>(words[2].data() - plain.data());
      separator_ = separator_of_numbers(plain) == ',' && is_decimal_comma && std::ranges::count(plain, ',') == 1 &&
                           words[2].find_first_not_of("0123456789,-") == std::string_view::npos
                       ? ' '
                       : separator_of_numbers(plain);
    }
    std::vector<std::string_view> cells;
    for (size_t start = 0; separator_ != ' ' && start < plain.size();) {
      const size_t end = std::min(plain.find(separator_, start), plain.size());
      cells.push_back(trim(plain.substr(start, end - start)));
      start = end + 1;
    }
    if (cells.size() < 2) cells = split_words(plain);
    for (std::string_view& cell : cells) {
      if (cell.size() > 1 && cell.starts_with('"') && cell.ends_with('"')) cell = cell.substr(1, cell.size() - 2);
    }
    if (brace != std::string_view::npos) cells.push_back(weight_in(line.substr(brace)));
    return cells;
  }

  /// Returns whether the line is an edge, and not a header.
  bool start_table(const std::vector<std::string_view>& cells) {
    const bool is_header = names_the_ends(cells) || looks_like_header(cells, lines_.upcoming());
    if (is_header && !names_the_ends(cells)) warn(fmt::format("{}: is read as a header.", lines_.place()));
    if (is_header) names_.assign(cells.begin(), cells.end());
    const bool is_named = names_.size() == cells.size();
    if (cells.size() < 2 ||
        (!is_named && cells.size() > 2 && cells[2].find_first_not_of("0123456789.,+-eE") != std::string_view::npos)) {
      fail(
          "{}: an edge is a source, a target and perhaps a weight, but this is {}. For a table, set data.format to "
          "csv.",
          lines_.place(), excerpt(lines_.line()));
    }
    std::vector<std::string> header{"source", "target"};
    for (size_t i = 2; i < cells.size(); ++i)
      header.push_back(is_named && !names_[i].empty() ? names_[i] : i == 2 ? "weight" : fmt::format("column{}", i + 1));
    edges_.emplace(lines_.name(), std::move(header)).set_separator(separator_);
    return !is_header;
  }

  LineReader lines_;
  CsvOptions options_;
  char separator_ = 0;
  bool is_undirected_ = false;
  bool is_bipartite_ = false;
  bool has_weight_ = false;
  std::vector<std::string> names_;
  std::optional<Table> edges_;
};

/// With a header, it is a table like any other.
bool starts_as_table(const LineReader& lines) {
  const std::string header = lower_case(lines.upcoming().substr(0, lines.upcoming().find_first_of("\r\n")));
  const auto has_one_of = [&](std::initializer_list<std::string_view> names) {
    return std::ranges::any_of(split_text(header, likeliest_separator(header)), [&](std::string cell) {
      std::erase(cell, '"');
      return std::ranges::count(names, trim(cell)) > 0;
    });
  };
  return has_one_of({"source", "src", "from"}) && has_one_of({"target", "dst", "to"});
}

}  // namespace

GraphTables parse_edge_lines(std::unique_ptr<ByteStream> stream, const ReadOptions& options) {
  LineReader lines(std::move(stream));
  if (starts_as_table(lines)) return {.edges = read_csv(std::move(lines), csv_options(options))};
  return EdgeLines(std::move(lines), options).parse();
}

Dataset read_edge_lines(std::unique_ptr<ByteStream> stream, const ReadOptions& options) {
  return join_tables(parse_edge_lines(std::move(stream), options), options);
}

}  // namespace graphfit
