#include "data/converted/edge_list.h"

#include <ATen/ATen.h>

#include "core/fail.h"
#include "core/text.h"
#include "io/line_reader.h"
#include "io/numpy.h"

namespace graphfit {
namespace {

constexpr int64_t edges_at_once = 1 << 16;

/// The cells of a line, without quotes. Where something else parts them, a comma is a decimal one.
void split_edge_line(std::string_view line, std::vector<std::string_view>& cells) {
  const std::string_view separators = line.find_first_of(";\t") == std::string::npos ? ", \"" : ";\t \"";
  cells.clear();
  for (size_t first = line.find_first_not_of(separators); first != std::string::npos;) {
    const size_t end = line.find_first_of(separators, first);
    cells.push_back(line.substr(first, end - first));
    first = line.find_first_not_of(separators, end);
  }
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
  if (!source || !target || header.size() > (weight ? 3U : 2U)) {
    fail("{}: needs two node numbers and optionally a weight, or the header source, target and weight, but has {}.",
         place, excerpt(fmt::to_string(fmt::join(header, ", "))));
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
      fail("{}: names the node {}, but the rows of features.npy run from 0 to {}.", place(), node, nodes_ - 1);
  }
  if (!std::isfinite(edge.weight)) fail("{}: has a weight that is no finite float32.", place());
}

void EdgeList::read_array(const std::function<void(std::span<const ListedEdge>)>& visit) {
  const StoredTensor array = map_npy(path_);
  const at::IntArrayRef shape = array.shape();
  if (shape.size() != 2 || (shape[0] != 2 && shape[1] != 2) || at::isFloatingType(array.type()))
    fail("{}: needs integers of the shape (edges, 2) or (2, edges), but has ({}) of {}.", path_.string(),
         fmt::join(shape, ", "), c10::toString(array.type()));
  const int64_t along = shape[1] == 2 ? 0 : 1;
  const int64_t count = shape[along];
  if (weights_ && (weights_->shape()[0] != count || c10::multiply_integers(weights_->shape()) != count))
    fail("weight.npy: has the shape ({}), but there are {} edges.", fmt::join(weights_->shape(), ", "), count);
  std::vector<ListedEdge> edges;
  int64_t index = 0;
  const std::function<std::string()> place = [&] { return fmt::format("{}: edge {}", path_.string(), index); };
  while (index < count) {
    const Tensor piece = array.slice(along, index, index + edges_at_once).copy().to(at::kLong).transpose(0, along);
    const Tensor weight =
        weights_ ? weights_->slice(0, index, index + edges_at_once).copy().to(at::kFloat) : at::ones({piece.size(0)});
    const auto ends = piece.accessor<int64_t, 2>();
    const float* weights = weight.const_data_ptr<float>();
    edges.resize(piece.size(0));
    for (int64_t i = 0; i < std::ssize(edges); ++i, ++index)
      check(edges[i] = {ends[i][0], ends[i][1], weights[i], false}, place);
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
    }
    if (cells.size() != layout->count)
      fail("{}: has {} cells, but the first line has {}.", place(), cells.size(), layout->count);
    const auto node = [&](size_t cell) {
      const auto number = parse_integer(cells[cell]);
      if (!number)
        fail("{}: holds {}, but a node is the number of its row in features.npy.", place(), excerpt(cells[cell]));
      return *number;
    };
    std::string weight(layout->weight ? cells[*layout->weight] : "");
    std::ranges::replace(weight, ',', '.');
    check(edges.emplace_back(node(layout->source), node(layout->target),
                             static_cast<float>(layout->weight ? parse_real(weight).value_or(NAN) : 1), false),
          place);
    if (std::ssize(edges) < edges_at_once) continue;
    visit(edges);
    edges.clear();
  }
  visit(edges);
}

}  // namespace graphfit
