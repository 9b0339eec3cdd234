// Entry (i, j) is an edge from i to j. A matrix that is not square is a bipartite graph from its rows to its columns.

#include <cmath>

#include "core/long_vector.h"
#include "core/tensors.h"
#include "core/text.h"
#include "data/formats/formats.h"
#include "io/limits.h"
#include "io/line_reader.h"

namespace graphfit {
namespace {

class MatrixMarketParser {
 public:
  explicit MatrixMarketParser(std::unique_ptr<ByteStream> stream) : lines_(std::move(stream)) {}

  Dataset parse() && {
    read_banner();
    read_size();
    int64_t found = 0;
    for (; next_words(); ++found) is_dense_ ? read_dense_entry() : read_sparse_entry();
    if (is_dense_ ? column_ < columns_ && row_ < rows_ : found != entries_) {
      fail("{}:{}: declares {}, but {} follow. Copy or download it again.", lines_.name(), size_line_,
           is_dense_ ? fmt::format("{} x {} values", rows_, columns_) : fmt::format("{} entries", entries_), found);
    }
    const int64_t nodes = rows_ == columns_ ? rows_ : rows_ + columns_;
    if (nodes > limit::implied_by(found))
      fail("{}:{}: declares {} nodes for only {} entries. Check that line.", lines_.name(), size_line_, nodes, found);

    DatasetBuilder builder;
    if (!is_pattern_) builder.add_numeric(Level::edge, "weight", to_tensor(weights_));
    Dataset dataset = std::move(builder).build(to_tensor(sources_), to_tensor(targets_), nodes);
    for (int64_t node = 0; node < nodes; ++node) {
      dataset.node_ids.push_back(rows_ == columns_ ? std::to_string(node + 1)
                                 : node < rows_    ? fmt::format("row{}", node + 1)
                                                   : fmt::format("column{}", node - rows_ + 1));
    }
    return dataset;
  }

 private:
  void read_banner() {
    const std::string banner = lines_.next_filled() ? lower_case(lines_.line()) : "";
    const auto says = [&](std::string_view word) { return banner.find(word) != std::string::npos; };
    if (!says("%matrixmarket") || !(says("coordinate") || says("array")))
      fail("{}: needs a first line such as %%MatrixMarket matrix coordinate real general.", lines_.place());
    if (says("complex"))
      fail("{}: holds complex numbers, which are no weights. Save their magnitudes.", lines_.place());
    is_dense_ = says("array");
    is_pattern_ = says("pattern") && !is_dense_;
    mirror_ = says("skew") ? -1 : says("symmetric") || says("hermitian") ? 1 : 0;
  }

  bool next_words() {
    while (lines_.next_filled()) {
      words_ = split_words(lines_.line());
      if (!words_.empty() && !words_[0].starts_with('%')) return true;
    }
    return false;
  }

  int64_t whole(size_t word, int64_t least, int64_t most, std::string_view meaning) const {
    const std::optional<int64_t> number = word < words_.size() ? parse_integer(words_[word]) : std::nullopt;
    if (number >= least && number <= most) return *number;
    fail("{}: needs {} from {} to {}, but has {}.", lines_.place(), meaning, least, most, excerpt(lines_.line()));
  }

  void read_size() {
    constexpr int64_t most = int64_t{1} << 40;
    if (!next_words()) fail("{}: ends before the line with its size.", lines_.name());
    size_line_ = lines_.number();
    rows_ = whole(0, 0, most, "a number of rows");
    columns_ = whole(1, mirror_ == 0 ? 0 : rows_, mirror_ == 0 ? most : rows_, "a number of columns");
    if (!is_dense_) entries_ = whole(2, 0, most, "a number of entries");
    row_ = mirror_ < 0 ? 1 : 0;
  }

  double value(size_t word) const {
    std::string text(word + 1 == words_.size() ? words_[word] : "");
    std::ranges::replace(text, 'D', 'e');  // Fortran's exponent
    const double number = parse_real(text).value_or(NAN);
    if (!std::isfinite(number)) fail("{}: needs one finite value, but has {}.", lines_.place(), excerpt(lines_.line()));
    return number;
  }

  void read_sparse_entry() {
    const int64_t row = whole(0, 1, rows_, "a row") - 1;
    add(row, whole(1, 1, columns_, "a column") - 1, is_pattern_ ? 1 : value(2));
  }

  /// Column by column; of a symmetric matrix, only from the diagonal down.
  void read_dense_entry() {
    if (column_ >= columns_ || row_ >= rows_) fail("{}: is one value more than the size allows.", lines_.place());
    if (const double weight = value(0); weight != 0) add(row_, column_, weight);
    if (++row_ < rows_) return;
    ++column_;
    row_ = mirror_ == 0 ? 0 : column_ + (mirror_ < 0 ? 1 : 0);
  }

  void add(int64_t row, int64_t column, double weight) {
    sources_.push_back(row);
    targets_.push_back(rows_ == columns_ ? column : rows_ + column);
    weights_.push_back(weight);
    if (mirror_ == 0 || row == column) return;
    sources_.push_back(column);
    targets_.push_back(row);
    weights_.push_back(mirror_ * weight);
  }

  LineReader lines_;
  std::vector<std::string_view> words_;
  bool is_dense_ = false;
  bool is_pattern_ = false;
  double mirror_ = 0;  // the factor for an entry's transpose
  int64_t size_line_ = 0;
  int64_t rows_ = 0;
  int64_t columns_ = 0;
  int64_t entries_ = 0;
  int64_t row_ = 0;
  int64_t column_ = 0;
  LongVector<int64_t> sources_;
  LongVector<int64_t> targets_;
  LongVector<double> weights_;
};

}  // namespace

Dataset read_matrix_market(std::unique_ptr<ByteStream> stream, const ReadOptions& /*options*/) {
  return MatrixMarketParser(std::move(stream)).parse();
}

}  // namespace graphfit
