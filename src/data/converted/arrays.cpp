// The node arrays of a folder, a few megabytes at a time.

#include <set>

#include "core/fail.h"
#include "core/tensors.h"
#include "data/converted/converted.h"
#include "graphfit/core/progress.h"
#include "io/numpy.h"

namespace graphfit {
namespace {

/// Calls `visit(first row, rows)`.
void visit_pieces(const std::filesystem::path& path, const StoredTensor& array,
                  const std::function<void(int64_t, const Tensor&)>& visit) {
  const int64_t rows = array.shape()[0];
  const int64_t at_once = (1 << 19) / std::max<int64_t>(c10::multiply_integers(array.shape().slice(1)), 1) + 1;
  const std::string work = "converting " + path.filename().string();
  for (int64_t first = 0; first < rows; first += at_once) {
    report_progress(work, first, rows);
    const Tensor piece = array.slice(0, first, first + at_once).view_or_copy();
    visit(first, piece.reshape({piece.size(0), -1}));
  }
  report_progress(work, rows, rows);
}

/// Only a vector may have blanks: one among the features would make training copy them all into memory.
Column convert_numbers(const std::filesystem::path& path, const StoredTensor& array,
                       const std::filesystem::path& file) {
  const int64_t width = c10::multiply_integers(array.shape().slice(1));
  NpyWriter writer(file, at::kFloat, {width});
  const Tensor sums = at::zeros({width}, at::kDouble);
  visit_pieces(path, array, [&](int64_t first, const Tensor& piece) {
    const Tensor floats = piece.to(at::kFloat);
    sums.add_(floats.sum(0));
    writer.append(floats);
    if (sums.isfinite().all().item<bool>()) return;
    const Tensor odd = (path.stem() == "features" ? ~floats.isfinite() : floats.isinf()).nonzero();
    if (odd.numel() == 0) return;
    const auto [row, column] = std::pair(odd[0][0].item<int64_t>(), odd[0][1].item<int64_t>());
    fail("{}: holds {} at [{}, {}], and needs a finite float32. Replace it, as numpy.nan_to_num does.", path.string(),
         piece[row][column].item<double>(), first + row, column);
  });
  writer.finish();
  Column column{path.stem()};
  if (sums.isfinite().all().item<bool>()) column.means = to_vector<double>(sums / array.shape()[0]);
  return column;
}

/// A vector of integers that are no amounts.
bool holds_classes(const std::filesystem::path& path, const StoredTensor& array) {
  if (path.stem() == "split") return true;
  if (at::isFloatingType(array.type()) || path.stem() == "features" ||
      c10::multiply_integers(array.shape().slice(1)) > 1)
    return false;
  int64_t least = 0;
  visit_pieces(path, array, [&](int64_t /*first*/, const Tensor& piece) {
    least = std::min(least, piece.to(at::kLong).min().item<int64_t>());
  });
  return least >= -1;
}

/// -1 is a blank.
Column convert_classes(const std::filesystem::path& path, const StoredTensor& array,
                       const std::filesystem::path& file) {
  constexpr size_t most_classes = 1 << 20;
  const bool is_split = path.stem() == "split";
  std::set<int64_t> distinct;
  int64_t blanks = 0;
  visit_pieces(path, array, [&](int64_t first, const Tensor& piece) {
    for (const int64_t value : to_vector<int64_t>(piece)) {
      if (is_split && value > 2)
        fail("{}: holds {} at [{}]. Use 0 for train, 1 for val, 2 for test and -1 for none.", path.string(), value,
             first);
      if (value >= 0) distinct.insert(value);
      blanks += value < 0 ? 1 : 0;
      ++first;
    }
    if (distinct.size() > most_classes)
      fail("{}: has over {} distinct integers, too many for classes. Save it as floats, or move it away.",
           path.string(), most_classes);
  });
  if (blanks > 0 && !is_split)
    warn(fmt::format("{}: its {} entries of -1 count as blank. If -1 is a value, save floats.", path.string(), blanks));
  if (is_split) distinct = {0, 1, 2};
  Column column{path.stem(), Level::node, ColumnType::categorical};
  for (const int64_t value : distinct) column.categories.push_back(std::to_string(value));
  if (is_split) column.categories = {"train", "val", "test"};
  const Tensor sorted = to_tensor(std::vector(distinct.begin(), distinct.end()));
  NpyWriter writer(file, at::kInt);
  visit_pieces(path, array, [&](int64_t /*first*/, const Tensor& piece) {
    const Tensor values = piece.flatten().to(at::kLong).contiguous();
    writer.append(at::searchsorted(sorted, values).masked_fill_(values.lt(0), -1));
  });
  writer.finish();
  return column;
}

}  // namespace

void convert_arrays(const std::filesystem::path& data, const std::filesystem::path& directory, bool undirected) {
  const int64_t nodes = map_npy(data / "features.npy").shape()[0];
  std::map<std::filesystem::path, StoredTensor> arrays;
  for (const std::filesystem::path& path : std::filesystem::directory_iterator(data)) {
    const std::string name = path.stem();
    if (path.extension() != ".npy" || name == "edges" || name == "weight" || name.starts_with('.')) continue;
    if (name == "id" || name == "ids" || name == "node_id" || name == "node_ids") {
      warn(fmt::format("{}: is left out, since nodes go by their row.", path.string()));
      continue;
    }
    const StoredTensor& array = arrays.emplace(path, map_npy(path)).first->second;
    if (array.shape()[0] != nodes || array.bytes().numel() == 0) {
      fail(
          "{}: has the shape ({}), but needs a row for each of the {} nodes of features.npy. Correct it, or move it "
          "away. A split goes in split.npy, and edge weights in weight.npy.",
          path.string(), fmt::join(array.shape(), ", "), nodes);
    }
    if (name.ends_with("_mask"))
      fail("{}: would become a feature. Write split.npy in its place, with 0, 1 and 2 for train, val and test.",
           path.string());
  }
  Dataset described;
  const WrittenEdges edges = convert_edge_list(data, directory, nodes, undirected, 0);
  if (edges.weight) described.columns.push_back(*edges.weight);
  for (const auto& [path, array] : arrays) {
    described.columns.push_back((holds_classes(path, array) ? convert_classes : convert_numbers)(
        path, array, directory / converted_file::column(described.columns.size())));
  }
  write_manifest(directory, described, edges.is_symmetric);
}

}  // namespace graphfit
