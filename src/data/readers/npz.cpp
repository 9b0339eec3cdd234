#include <set>

#include "core/fail.h"
#include "core/tensors.h"
#include "data/categories.h"
#include "data/readers/readers.h"
#include "graphfit/graph/transforms.h"
#include "io/file_set.h"
#include "io/numpy.h"

namespace graphfit {
namespace {

class NpzFile {
 public:
  explicit NpzFile(const std::filesystem::path& path) : files_(path) {}

  std::string name() const { return files_.path().string(); }
  std::vector<std::string> members() const { return files_.names_ending_in(".npy"); }
  bool has(const std::string& array) const { return files_.has(array + ".npy"); }
  NumpyArray read(const std::string& array) const {
    read_.insert(array + ".npy");
    return read_npy(*files_.open(array + ".npy"));
  }
  void warn_of_unread() const {
    std::vector<std::string> unread = members();
    std::erase_if(unread, [&](const std::string& member) { return read_.contains(member); });
    if (!unread.empty()) warn(fmt::format("{}: these arrays are not used: {}.", name(), fmt::join(unread, ", ")));
  }

  Tensor numbers(const std::string& array) const {
    Tensor values = read(array).numbers;
    if (!values.defined() || values.dim() == 0) fail("{}: \"{}\" must be an array of numbers.", name(), array);
    return values;
  }
  std::vector<std::string> strings(const std::string& array) const {
    return has(array) ? read(array).strings : std::vector<std::string>{};
  }
  std::pair<int64_t, int64_t> shape(const std::string& matrix) const {
    const auto extents = to_vector<int64_t>(numbers(matrix + "_shape"));
    if (extents.size() != 2) fail("{}: \"{}_shape\" must be two numbers.", name(), matrix);
    return {extents[0], extents[1]};
  }

 private:
  FileSet files_;
  mutable std::set<std::string> read_;
};

void add_npz_labels(DatasetBuilder& builder, const NpzFile& file, const std::string& array) {
  if (!file.has(array)) return;
  const NumpyArray labels = file.read(array);
  const Tensor& numbers = labels.numbers;
  if (numbers.defined() && (numbers.is_floating_point() || numbers.dim() != 1)) {
    return builder.add_numeric(Level::node, "label", numbers);
  }
  Categories classes = numbers.defined()
                           ? categorize_numbers(numbers)
                           : categorize_texts(std::ssize(labels.strings),
                                              [&](int64_t row) -> std::string_view { return labels.strings[row]; });
  std::vector<std::string> names = file.strings("class_names");
  if (numbers.defined() && !names.empty()) classes = {numbers.to(at::kInt), std::move(names)};
  builder.add({"label", Level::node, ColumnType::categorical, std::move(classes.names)}, classes.codes);
}

/// Takes the first of several splits.
void add_npz_split(DatasetBuilder& builder, const NpzFile& file, int64_t nodes) {
  const Tensor split = at::full({nodes}, -1, at::kInt);
  const Column column = split_column(Level::node);
  for (size_t part = 0; part < column.categories.size(); ++part) {
    std::string array = column.categories[part] + "_mask";
    if (!file.has(array)) array += 's';
    if (!file.has(array)) continue;
    Tensor mask = file.numbers(array).ne(0);
    if (mask.dim() == 2 && mask.numel() > 0) mask = mask.select(mask.size(1) == nodes ? 0 : 1, 0);
    if (mask.dim() != 1 || mask.size(0) != nodes)
      fail("{}: \"{}\" needs an entry for each of the {} nodes.", file.name(), array, nodes);
    if (const Tensor shared = (mask & split.ge(0)).nonzero(); shared.numel() > 0) {
      fail("{}: node {} is in \"{}\" and in another part of the split.", file.name(), shared[0].item<int64_t>(), array);
    }
    split.masked_fill_(mask, static_cast<int64_t>(part));
  }
  if (split.ge(0).any().item<bool>()) builder.add(column, split);
}

Dataset build_npz(DatasetBuilder builder, const NpzFile& file, const Tensor& sources, const Tensor& targets,
                  int64_t nodes) {
  add_npz_split(builder, file, nodes);
  try {
    return std::move(builder).build(sources.to(at::kLong), targets.to(at::kLong), nodes);
  } catch (const InputError& error) {
    fail("{}: {}", file.name(), error.what());
  }
}

/// Directed, as stored.
Dataset read_sparse_layout(const NpzFile& file) {
  const auto [nodes, columns] = file.shape("adj");
  const Tensor targets = file.numbers("adj_indices");
  const Tensor sources = entry_rows(file.name() + ": adj", nodes, columns, file.numbers("adj_indptr"), targets);
  DatasetBuilder builder;
  if (file.has("attr_data")) {
    const auto [rows, width] = file.shape("attr");
    builder.add_numeric(Level::node, "features",
                        densify(file.name() + ": attr", rows, width, file.numbers("attr_indptr"),
                                file.numbers("attr_indices"), file.numbers("attr_data")));
  } else if (file.has("attr_matrix")) {
    builder.add_numeric(Level::node, "features", file.numbers("attr_matrix").to(at::kFloat));
  }
  if (file.has("adj_data")) {
    const Tensor weights = file.numbers("adj_data");
    if (weights.ne(1).any().item<bool>()) builder.add_numeric(Level::edge, "weight", weights);
  }
  add_npz_labels(builder, file, "labels");
  Dataset dataset = build_npz(std::move(builder), file, sources, targets, nodes);
  if (auto names = file.strings("node_names"); std::ssize(names) == nodes) dataset.node_ids = std::move(names);
  return dataset;
}

/// Undirected, with each edge stored once or in both directions.
Dataset read_edge_list_layout(const NpzFile& file) {
  const Tensor features = file.numbers("node_features");
  Tensor edges = file.numbers("edges");
  if (edges.dim() == 2 && edges.size(1) != 2) edges = edges.t();
  if (edges.dim() != 2 || edges.size(1) != 2 || edges.is_floating_point()) {
    fail("{}: \"edges\" must be integers of the shape (edges, 2).", file.name());
  }
  DatasetBuilder builder;
  builder.add_numeric(Level::node, "features", features.to(at::kFloat));
  add_npz_labels(builder, file, "node_labels");
  Dataset dataset = build_npz(std::move(builder), file, edges.select(1, 0), edges.select(1, 1), features.size(0));
  dataset.graph = make_undirected(dataset.graph);
  return dataset;
}

}  // namespace

bool NpzReader::recognizes(const std::filesystem::path& path) const { return !NpzFile(path).members().empty(); }

Dataset NpzReader::read(const std::filesystem::path& path, const ColumnTypes& /*types*/) const {
  const NpzFile file(path);
  if (std::filesystem::is_directory(path) && !file.has("node_features") && !file.has("adj_indptr"))
    fail(
        "{0}: a folder of arrays needs features.npy and an edge list, and is first converted: graphfit convert {0} "
        "DIR.",
        path.string());
  if (file.has("adj_indptr") || file.has("edges")) {
    Dataset dataset = file.has("adj_indptr") ? read_sparse_layout(file) : read_edge_list_layout(file);
    file.warn_of_unread();
    return dataset;
  }
  fail("{}: needs the arrays edges and node_features, or adj_indptr, adj_indices and adj_shape, but has {}.",
       file.name(), fmt::join(file.members(), ", "));
}

}  // namespace graphfit
