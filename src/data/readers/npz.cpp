#include "core/fail.h"
#include "core/tensors.h"
#include "core/text.h"
#include "data/columns/categories.h"
#include "data/readers/npz_file.h"
#include "data/readers/readers.h"
#include "data/readers/scipy_csr.h"
#include "graphfit/graph/transforms.h"
#include "io/limits.h"

namespace graphfit {
namespace {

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

Dataset build_npz(DatasetBuilder builder, const NpzFile& file, const Tensor& sources, const Tensor& targets,
                  int64_t nodes) {
  add_npz_split(builder, file, Level::node, nodes);
  try {
    return std::move(builder).build(sources.to(at::kLong), targets.to(at::kLong), nodes);
  } catch (const InputError& error) {
    fail("{}: {}", file.name(), error.what());
  }
}

/// Directed, as stored.
Dataset read_sparse_layout(const NpzFile& file, const ReadOptions& options) {
  const auto [nodes, columns] = file.shape("adj");
  const Tensor targets = file.numbers("adj_indices");
  const Tensor sources = entry_rows(file.name() + ": adj", nodes, columns, file.numbers("adj_indptr"), targets);
  DatasetBuilder builder;
  if (!file.has("attr_data") && file.has("attr_matrix"))
    builder.add_numeric(Level::node, "features", file.numbers("attr_matrix").to(at::kFloat));
  if (file.has("adj_data")) {
    const Tensor weights = file.numbers("adj_data");
    if (weights.ne(1).any().item<bool>()) builder.add_numeric(Level::edge, "weight", weights);
  }
  add_npz_labels(builder, file, "labels");
  Dataset dataset = build_npz(std::move(builder), file, sources, targets, nodes);
  if (file.has("attr_data")) {
    const auto [rows, width] = file.shape("attr");
    const std::string name = file.name() + ": attr";
    add_features(dataset, name,
                 checked_csr(name, rows, width, file.numbers("attr_indptr"), file.numbers("attr_indices"),
                             file.numbers("attr_data")),
                 options);
  }
  if (auto names = file.strings("node_names"); std::ssize(names) == nodes) dataset.node_ids = std::move(names);
  return dataset;
}

/// As `scipy.sparse.save_npz` writes it.
Dataset read_scipy_matrix(const NpzFile& file) {
  const auto shape = to_vector<int64_t>(file.numbers("shape"));
  const Tensor weights = file.numbers("data");
  if (shape.size() != 2 || shape[0] != shape[1] || shape[0] < 0 || shape[0] > limit::implied_by(weights.numel()))
    fail("{}: a matrix of edges is square, with entries to match its size, but this is {}.", file.name(),
         fmt::join(shape, " x "));
  const std::string format = fmt::to_string(fmt::join(file.strings("format"), ""));
  if (format != "coo" && format != "csr" && format != "csc")
    fail("{}: is a matrix in the format {}. Save it as csr.", file.name(), excerpt(format));
  Tensor targets = file.numbers(format == "coo" ? "col" : "indices");
  Tensor sources = format == "coo" ? file.numbers("row")
                                   : entry_rows(file.name(), shape[0], shape[1], file.numbers("indptr"), targets);
  if (format == "csc") std::swap(sources, targets);
  DatasetBuilder builder;
  if (weights.ne(1).any().item<bool>()) builder.add_numeric(Level::edge, "weight", weights);
  return build_npz(std::move(builder), file, sources, targets, shape[0]);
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

void add_npz_split(DatasetBuilder& builder, const NpzFile& file, Level level, int64_t count) {
  const Tensor split = at::full({count}, -1, at::kInt);
  const Column column = split_column(level);
  for (size_t part = 0; part < column.categories.size(); ++part) {
    std::string array = column.categories[part] + "_mask";
    if (!file.has(array)) array += 's';
    if (!file.has(array)) continue;
    Tensor mask = file.numbers(array).ne(0);
    if (mask.dim() == 2 && mask.numel() > 0) mask = mask.select(mask.size(1) == count ? 0 : 1, 0);
    if (mask.dim() != 1 || mask.size(0) != count)
      fail("{}: \"{}\" needs an entry for each of the {} {}s.", file.name(), array, count, name_of(level));
    if (const Tensor shared = (mask & split.ge(0)).nonzero(); shared.numel() > 0) {
      fail("{}: {} {} is in \"{}\" and in another part of the split.", file.name(), name_of(level),
           shared[0].item<int64_t>(), array);
    }
    split.masked_fill_(mask, static_cast<int64_t>(part));
  }
  if (split.ge(0).any().item<bool>()) builder.add(column, split);
}

bool NpzReader::recognizes(const std::filesystem::path& path) const {
  const FileSet files(path);
  return !files.has("nodes.csv") &&
         (files.has("features.npy") || files.names_ending_in(".npy").size() > (path.extension() == ".npz" ? 0 : 1));
}

Dataset NpzReader::read(const std::filesystem::path& path, const ReadOptions& options) const {
  const NpzFile file(path);
  if (FileSet(path).has("edges.csv") || FileSet(path).has("edges.txt"))
    fail("{0}: arrays with a list of edges as text are first converted: graphfit convert {0} DIR.", path.string());
  Dataset dataset = file.has("adj_indptr")                           ? read_sparse_layout(file, options)
                    : file.has("edges") && file.has("node_features") ? read_edge_list_layout(file)
                    : file.has("format") && file.has("shape")        ? read_scipy_matrix(file)
                                                                     : read_named_arrays(file);
  file.warn_of_unread();
  return dataset;
}

}  // namespace graphfit
