// `allx` and `ally` hold the features and one-hot labels of the first nodes, and `tx` and `ty` those of the nodes that
// `test.index` lists. `y` gives the number of training nodes; the next 500 validate. `graph` lists neighbours.

#include "core/fail.h"
#include "core/tensors.h"
#include "core/text.h"
#include "data/readers/readers.h"
#include "data/readers/scipy_csr.h"
#include "io/file_set.h"
#include "io/line_reader.h"
#include "io/pickled_arrays.h"

namespace graphfit {
namespace {

constexpr int64_t planetoid_validation_nodes = 500;

Pickle open_pickle(const FileSet& files, const std::string& name) {
  const auto stream = files.open(name);
  return {stream->name(),
          stream->read_all(),
          {"numpy.core.multiarray._reconstruct", "numpy.ndarray", "numpy.dtype", "scipy.sparse.csr.csr_matrix",
           "collections.defaultdict", "__builtin__.list"}};
}

SparseRows pickled_matrix(const FileSet& files, const std::string& name) {
  const Pickle pickle = open_pickle(files, name);
  const Pickle::Value& root = pickle.root();
  if (!root.text.ends_with("csr_matrix")) {
    const Tensor dense = pickled_array(pickle, root);
    if (dense.dim() != 2 || dense.size(1) == 0) pickle.fail_shape();
    return SparseRows::of_dense(dense.to(at::kFloat));
  }
  const Pickle::Value& shape = pickle.lookup(root.state, "_shape");
  const auto member = [&](std::string_view key) { return pickled_array(pickle, pickle.lookup(root.state, key)); };
  return checked_csr(pickle.name(), pickle.integer(pickle.item(&shape, 0)), pickle.integer(pickle.item(&shape, 1)),
                     member("indptr"), member("indices"), member("data"));
}

/// Both directions of each edge, once; the files repeat some neighbours.
std::pair<Tensor, Tensor> pickled_edges(const Pickle& pickle, int64_t nodes) {
  std::vector<int64_t> pairs;
  const Pickle::Value& neighbours = pickle.root();
  for (size_t i = 0; i < neighbours.items.size(); i += 2) {
    const int64_t node = pickle.integer(pickle.item(&neighbours, i));
    for (const Pickle::Value* value : pickle.item(&neighbours, i + 1).items) {
      const int64_t other = pickle.integer(*value);
      if (std::min(node, other) < 0 || std::max(node, other) >= nodes) {
        fail("{}: has the edge {} > {}, but there are {} nodes.", pickle.name(), node, other, nodes);
      }
      pairs.insert(pairs.end(), {node * nodes + other, other * nodes + node});
    }
  }
  std::ranges::sort(pairs);
  pairs.erase(std::ranges::unique(pairs).begin(), pairs.end());
  const Tensor packed = to_tensor(pairs);
  return {packed.div(nodes, "floor"), packed.remainder(nodes)};
}

std::vector<int64_t> read_test_nodes(const FileSet& files, const std::string& name, int64_t first, int64_t end) {
  LineReader lines(files.open(name));
  std::vector<int64_t> nodes;
  while (lines.next_filled()) {
    const int64_t node = nodes.emplace_back(parse_integer(trim(lines.line())).value_or(-1));
    if (node < first || node >= end)
      fail("{}: needs a node from {} to {}, but has {}.", lines.place(), first, end - 1, excerpt(lines.line()));
  }
  return nodes;
}

}  // namespace

bool PlanetoidReader::recognizes(const std::filesystem::path& path) const {
  const FileSet files(path);
  return !files.names_ending_in(".allx").empty() || !files.names_ending_in(".test.index").empty();
}

Dataset PlanetoidReader::read(const std::filesystem::path& path, const ReadOptions& options) const {
  const FileSet files(path);
  const auto names = files.names_ending_in(".allx");
  if (names.size() != 1) {
    fail("{}: needs exactly one ind.NAME.allx, but has {}. Give each Planetoid dataset its own folder.", path.string(),
         names.size());
  }
  const std::string prefix = names[0].substr(0, names[0].size() - 4);
  const Pickle neighbours = open_pickle(files, prefix + "graph");
  const int64_t nodes = std::ssize(neighbours.root().items) / 2;
  const int64_t known = pickled_matrix(files, prefix + "ally").rows();
  const Tensor test = to_tensor(read_test_nodes(files, prefix + "test.index", known, nodes));

  // A node in neither part, as Citeseer has 15, gets zeros and so no label.
  const auto by_node = [&](const std::string& first_part, const std::string& test_part) {
    const SparseRows first = pickled_matrix(files, prefix + first_part);
    const SparseRows rest = pickled_matrix(files, prefix + test_part);
    if (known > nodes || first.rows() != known || rest.rows() != test.numel() || rest.width != first.width ||
        first.width == 0) {
      fail("{}: {} is {} x {} and {} is {} x {}, which does not fit {} nodes with {} in test.index.", path.string(),
           first_part, first.rows(), first.width, test_part, rest.rows(), rest.width, nodes, test.numel());
    }
    Tensor spans = at::constant_pad_nd(first.spans, {0, 0, 0, nodes - known});
    spans.index_copy_(0, test, rest.spans + to_tensor<int64_t>({first.values.numel(), 0}));
    return SparseRows{spans, at::cat({first.columns, rest.columns}), at::cat({first.values, rest.values}), first.width}
        .compact();
  };
  DatasetBuilder builder;
  const SparseRows features = by_node("allx", "tx");
  const SparseRows labels = by_node("ally", "ty");
  if (labels.width > std::max<int64_t>(nodes, 1000))
    fail("{}: has {} classes for {} nodes.", path.string(), labels.width, nodes);
  const Tensor one_hot = labels.dense();
  builder.add_categorical(Level::node, "label",
                          one_hot.argmax(1).to(at::kDouble).masked_fill_(one_hot.sum(1) == 0, NAN));

  const int64_t training = pickled_matrix(files, prefix + "y").rows();
  const Tensor split = at::full({nodes}, -1, at::kInt);
  split.slice(0, 0, training).fill_(0);
  split.slice(0, training, std::min(known, training + planetoid_validation_nodes)).fill_(1);
  builder.add(split_column(Level::node), split.index_fill_(0, test, 2));

  const auto [sources, targets] = pickled_edges(neighbours, nodes);
  Dataset dataset = std::move(builder).build(sources, targets, nodes);
  add_features(dataset, path.string(), features, options);
  return dataset;
}

}  // namespace graphfit
