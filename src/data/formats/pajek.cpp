// Sections that each start with a line such as "*Vertices 34". Nodes count from 1, and their drawing data is left out.

#include "core/fail.h"
#include "core/text.h"
#include "data/columns/columns.h"
#include "data/formats/formats.h"
#include "data/tables/records.h"
#include "io/limits.h"
#include "io/line_reader.h"

namespace graphfit {
namespace {

/// Words between spaces, or between quotes.
std::vector<std::string> pajek_words(std::string_view line) {
  std::vector<std::string> words;
  for (line = trim(line); !line.empty(); line = trim(line)) {
    const bool is_quoted = line.starts_with('"');
    if (is_quoted) line.remove_prefix(1);
    words.emplace_back(line.substr(0, line.find_first_of(is_quoted ? "\"" : " \t")));
    line.remove_prefix(std::min(words.back().size() + 1, line.size()));
  }
  return words;
}

class PajekParser {
 public:
  explicit PajekParser(std::unique_ptr<ByteStream> stream) : lines_(std::move(stream)), records_(lines_.name()) {}

  GraphRecords parse() && {
    records_.set_multigraph();
    records_.add_graph("", 1);
    while (lines_.next_filled()) {
      words_ = pajek_words(lines_.line());
      if (words_[0].starts_with('%')) continue;
      words_[0].starts_with('*') ? start_section() : read_line();
    }
    if (section_.empty() || section_ == "*network") fail("{}: needs a line such as *Vertices 34.", lines_.name());
    add_nodes();
    return std::move(records_);
  }

 private:
  int64_t whole(size_t word, int64_t least, int64_t most, std::string_view meaning) const {
    const std::optional<int64_t> number = word < words_.size() ? parse_integer(words_[word]) : std::nullopt;
    if (number >= least && number <= most) return *number;
    fail("{}: needs {} from {} to {}, but has {}.", lines_.place(), meaning, least, most, excerpt(lines_.line()));
  }
  int64_t node_at(size_t word) const { return whole(word, 1, std::ssize(names_), "a node's number") - 1; }
  bool is_in_column() const { return section_ == "*partition" || section_ == "*vector"; }

  void start_section() {
    const std::string word = lower_case(words_[0]);
    next_ = 0;
    if (word == "*vertices" && is_in_column()) return;
    if ((word == "*vertices" || word == "*network") && !names_.empty())
      fail("{}: starts a second network. Save each in a file of its own.", lines_.place());
    if (word == "*vertices") {
      names_.resize(whole(1, 0, limit::implied_by(0), "the number of nodes"));
      first_side_ = words_.size() > 2 && parse_integer(words_[2])
                        ? whole(2, 0, std::ssize(names_), "the size of the first side")
                        : 0;
    } else if (word != "*network") {
      add_nodes();
    }
    section_ = word;
    // "*Arcs :2 "likes"" or "*Partition club.clu"
    title_ = words_.size() > 1 && (is_in_column() || words_[1].starts_with(':')) ? words_.back() : "";
    if (is_in_column()) title_ = title_.empty() ? word.substr(1) : title_.substr(0, title_.rfind('.'));
  }

  /// Their labels are their ids, if all differ.
  void add_nodes() {
    if (std::exchange(has_nodes_, true)) return;
    std::set<std::string_view> seen{""};
    const bool are_ids =
        std::ranges::all_of(names_, [&](const std::string& name) { return seen.insert(trim(name)).second; });
    for (int64_t node = 0; node < std::ssize(names_); ++node) {
      const std::string label = are_ids ? "" : std::exchange(names_[node], std::to_string(node + 1));
      records_.add_node(names_[node], lines_.number());
      if (!label.empty()) records_.set(Level::node, node, "name", label, GraphRecords::Kind::string);
      if (first_side_ > 0) records_.set(Level::node, node, side_column, node < first_side_ ? "source" : "target");
    }
  }

  /// Pairs of a key and a value from that word on, as NetworkX writes them. Pajek's own keys are for drawing.
  void set_attributes(Level level, int64_t row, size_t first) {
    const std::vector<std::string> of_drawing{
        "x_fact", "y_fact", "s_size", "phi", "r", "q", "ic", "bc", "bw", "lc", "la", "lr", "lphi", "fos", "font",
        "url",    "w",      "c",      "p",   "s", "a", "ap", "l",  "lp", "h1", "h2", "a1", "a2",   "k1",  "k2"};
    for (size_t word = first; word + 1 < words_.size() && (words_.size() - first) % 2 == 0; word += 2) {
      if (!is_among(words_[word], of_drawing) && !parse_real(words_[word]))
        records_.set(level, row, words_[word], words_[word + 1]);
    }
  }

  int64_t add_edge(int64_t source, int64_t target, const std::string& weight) {
    const bool is_undirected = section_.starts_with("*edges") || (section_ == "*matrix" && first_side_ > 0);
    const int64_t row = records_.add_edge(names_[source], names_[target], is_undirected, lines_.number());
    if (!title_.empty()) records_.set(Level::edge, row, "type", title_, GraphRecords::Kind::string);
    if (parse_real(weight).value_or(1) == 1) return row;
    records_.set_default(Level::edge, "weight", "1");
    records_.set(Level::edge, row, "weight", weight);
    return row;
  }

  /// Of two sides, it has a row for each node of the first, and a column for each of the second.
  void read_matrix_row() {
    const int64_t columns = std::ssize(names_) - first_side_;
    for (const std::string& word : words_) {
      if (!parse_real(word) || next_ >= columns * (first_side_ > 0 ? first_side_ : columns))
        fail("{}: {} is not a weight of the matrix.", lines_.place(), excerpt(word));
      if (parse_real(word) != 0) add_edge(next_ / columns, first_side_ + next_ % columns, word);
      ++next_;
    }
  }

  void read_line() {
    if (section_ == "*vertices") {
      names_[node_at(0)] = words_.size() > 1 ? words_[1] : "";
      if (words_.size() > 4 && !parse_real(words_[4]))
        set_attributes(Level::node, node_at(0), 5);  // after x, y and a shape
    } else if (section_ == "*arcs" || section_ == "*edges") {
      set_attributes(Level::edge, add_edge(node_at(0), node_at(1), words_.size() > 2 ? words_[2] : ""), 3);
    } else if (section_ == "*arcslist" || section_ == "*edgeslist") {
      for (size_t word = 1; word < words_.size(); ++word) add_edge(node_at(0), node_at(word), "");
    } else if (section_ == "*matrix") {
      read_matrix_row();
    } else if (is_in_column() && next_ < std::ssize(names_)) {
      records_.set(Level::node, next_++, title_, words_[0],
                   section_ == "*vector" ? GraphRecords::Kind::plain : GraphRecords::Kind::string);
    } else {
      fail("{}: {} fits no section of a Pajek file, such as *Vertices, *Arcs or *Edges.", lines_.place(),
           excerpt(lines_.line()));
    }
  }

  LineReader lines_;
  GraphRecords records_;
  std::vector<std::string> words_;
  std::string section_;
  std::string title_;
  std::vector<std::string> names_;
  int64_t first_side_ = 0;  // its nodes, in a two-mode network
  bool has_nodes_ = false;
  int64_t next_ = 0;  // value of a matrix or a column
};

}  // namespace

Dataset read_pajek(std::unique_ptr<ByteStream> stream, const ReadOptions& options) {
  return PajekParser(std::move(stream)).parse().build(options);
}

}  // namespace graphfit
