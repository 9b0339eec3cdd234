#include "data/converted/edge_list.h"

#include <ATen/ATen.h>

#include "core/fail.h"
#include "core/text.h"
#include "io/line_reader.h"
#include "io/numpy.h"

namespace graphfit {
namespace {

constexpr int64_t edges_at_once = 1 << 16;

/// The cells of a line, without quotes: between semicolons, tabs or commas, or else between runs of spaces.
void split_edge_line(std::string_view line, std::vector<std::string_view>& cells) {
  const size_t found = std::min(line.find(';'), line.find('\t'));
  const char separator = found != std::string::npos ? line[found] : line.find(',') != std::string::npos ? ',' : ' ';
  cells.clear();
  for (size_t first = 0, end = 0; first <= line.size(); first = end + 1) {
    end = std::min(line.find(separator, first), line.size());
    std::string_view cell = trim(line.substr(first, end - first));
    if (cell.size() > 1 && cell.front() == '"' && cell.back() == '"') cell = cell.substr(1, cell.size() - 2);
    if (separator != ' ' || (!cell.empty() && cell != "{}")) cells.push_back(cell);  // NetworkX ends a line with {}
  }
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
}

/// It may have a decimal comma.
double number_in(std::string_view cell, const std::function<std::string()>& place) {
  std::string text(cell);
  std::ranges::replace(text, ',', '.');
  const auto number = parse_real(text);
  if (!number)
    fail("{}: holds {} where a number is due. Nodes go by their row in features.npy.", place(), excerpt(cell));
  return *number;
}

int64_t node_number(double number, const std::function<std::string()>& place) {
  if (number != std::floor(number) || std::abs(number) > 0x1p53)
    fail("{}: holds {}, but a node is a whole number.", place(), number);
  return static_cast<int64_t>(number);
}

/// Which cells hold the source, the target and the weight.
struct EdgeCells {
  size_t source = 0;
  size_t target = 1;
  std::optional<size_t> weight{};
  size_t count = 0;
};

EdgeCells cells_by_header(const std::vector<std::string_view>& header, const std::string& place) {
  const auto find = [&](std::initializer_list<std::string_view> names) -> std::optional<size_t> {
    const auto found = std::ranges::find_if(
        header, [&](std::string_view cell) { return std::ranges::count(names, lower_case(cell)) > 0; });
    return found == header.end() ? std::nullopt : std::optional(found - header.begin());
  };
  const auto source = find({"source", "src", "from"});
  const auto target = find({"target", "dst", "to"});
  const auto weight = find({"weight"});
  if (!source || !target) {
    fail("{}: needs two node numbers and optionally a weight, or the header source, target and weight, but has {}.",
         place, excerpt(fmt::to_string(fmt::join(header, ", "))));
  }
  for (size_t i = 0; i < header.size(); ++i) {
    if (i != source && i != target && i != weight && !header[i].empty())
      warn(fmt::format("{}: the column {} is left out.", place, excerpt(header[i])));
  }
  return {*source, *target, weight, header.size()};
}

}  // namespace

EdgeList::EdgeList(const std::filesystem::path& folder, int64_t nodes) : nodes_(nodes) {
  for (const std::filesystem::path& path : std::filesystem::directory_iterator(folder)) {
    const std::string name = without_compression_suffix(lower_case(path.filename().string()));
    if (name != "edges.npy" && name != "edges.csv" && name != "edges.tsv" && name != "edges.txt") continue;
    if (!path_.empty())
      fail("{}: has both {} and {}. Keep one.", folder.string(), path_.filename().string(), path.filename().string());
    path_ = path;
  }
  if (path_.empty())
    fail("{}: has features.npy, but no edges.npy, edges.csv, edges.tsv or edges.txt.", folder.string());
  if (!std::filesystem::exists(folder / "weight.npy")) return;
  if (path_.extension() != ".npy")
    fail("{}: weight.npy goes with edges.npy. In a text file, weights are a third column.", folder.string());
  weights_ = map_npy(folder / "weight.npy");
  has_weights_ = true;
}

void EdgeList::read(const std::function<void(std::span<const ListedEdge>)>& visit) {
  path_.extension() == ".npy" ? read_array(visit) : read_text(visit);
}

void EdgeList::check(const ListedEdge& edge, const std::function<std::string()>& place) const {
  for (const int64_t node : {edge.source, edge.target}) {
    if (node < 0 || node >= nodes_)
      fail("{}: names the node {}, but the rows of features.npy run from 0 to {}.{}", place(), node, nodes_ - 1,
           node == nodes_ ? " If your nodes count from 1, subtract 1." : "");
  }
  if (!std::isfinite(edge.weight)) fail("{}: has the weight {}, and needs a finite float32.", place(), edge.weight);
}

void EdgeList::read_array(const std::function<void(std::span<const ListedEdge>)>& visit) {
  const StoredTensor array = map_npy(path_);
  const at::IntArrayRef shape = array.shape();
  if (shape.size() != 2 || (shape[0] != 2 && shape[1] != 2))
    fail("{}: needs the shape (edges, 2) or (2, edges), but has ({}).", path_.string(), fmt::join(shape, ", "));
  const int64_t along = shape[1] == 2 ? 0 : 1;
  const int64_t count = shape[along];
  if (weights_ && (weights_->shape()[0] != count || c10::multiply_integers(weights_->shape()) != count))
    fail("weight.npy: has the shape ({}), but there are {} edges.", fmt::join(weights_->shape(), ", "), count);
  std::vector<ListedEdge> edges;
  int64_t index = 0;
  const std::function<std::string()> place = [&] { return fmt::format("{}: edge {}", path_.string(), index); };
  while (index < count) {
    const Tensor piece = array.slice(along, index, index + edges_at_once).copy().to(at::kDouble).transpose(0, along);
    const Tensor weight =
        weights_ ? weights_->slice(0, index, index + edges_at_once).copy().to(at::kFloat) : at::ones({piece.size(0)});
    const auto ends = piece.accessor<double, 2>();
    const float* weights = weight.const_data_ptr<float>();
    edges.resize(piece.size(0));
    for (int64_t i = 0; i < std::ssize(edges); ++i, ++index)
      check(edges[i] = {node_number(ends[i][0], place), node_number(ends[i][1], place), weights[i], false}, place);
    visit(edges);
  }
}

void EdgeList::read_text(const std::function<void(std::span<const ListedEdge>)>& visit) {
  LineReader lines(decompressed(open_file(path_)));
  const std::function<std::string()> place = [&] { return lines.place(); };
  std::vector<ListedEdge> edges;
  std::vector<std::string_view> cells;
  std::optional<EdgeCells> layout;
  while (lines.next_filled()) {
    split_edge_line(lines.line(), cells);
    if (cells.empty() || cells[0].starts_with('#') || cells[0].starts_with('%')) continue;
    if (!layout) {
      const bool is_header = !parse_real(cells[0]) || cells.size() < 2 || cells.size() > 3;
      layout = is_header ? cells_by_header(cells, place())
                         : EdgeCells{0, 1, cells.size() == 3 ? std::optional(2) : std::nullopt, cells.size()};
      has_weights_ = layout->weight.has_value();
      if (is_header) continue;
      if (lines.line() == "0,1")
        warn(place() + ": counts as an edge. If it is the header that pandas writes, remove it.");
    }
    if (cells.size() > layout->count ||
        cells.size() <= std::max({layout->source, layout->target, layout->weight.value_or(0)}))
      fail("{}: has {} cells, but the first line has {}.", place(), cells.size(), layout->count);
    const auto node = [&](size_t cell) {
      const auto number = parse_integer(cells[cell]);
      return number ? *number : node_number(number_in(cells[cell], place), place);
    };
    check(edges.emplace_back(node(layout->source), node(layout->target),
                             static_cast<float>(layout->weight ? number_in(cells[*layout->weight], place) : 1), false),
          place);
    if (std::ssize(edges) < edges_at_once) continue;
    visit(edges);
    edges.clear();
  }
  visit(edges);
}

}  // namespace graphfit
