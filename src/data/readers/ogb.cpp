// raw/ holds tables of numbers with no header: edge.csv counts nodes from 0 within each graph, num-node-list.csv and
// num-edge-list.csv have a line for each graph, and the others a line for each node, edge or graph.
// split/NAME/{train,valid,test}.csv list the graphs of a collection, or the nodes of one graph.

#include <cmath>

#include "core/fail.h"
#include "core/long_vector.h"
#include "core/tensors.h"
#include "core/text.h"
#include "data/columns/categories.h"
#include "data/readers/readers.h"
#include "data/splits/given_links.h"
#include "data/splits/split.h"
#include "data/tables/column_types.h"
#include "io/csv.h"
#include "io/file_set.h"
#include "io/line_reader.h"
#include "io/pickled_arrays.h"

namespace graphfit {
namespace {

template <class Number>
Number read_ogb_cell(const LineReader& lines, std::string_view cell) {
  if (cell.size() >= 2 && cell.front() == '"' && cell.back() == '"') cell = cell.substr(1, cell.size() - 2);
  const double number = means_missing(cell) ? NAN : parse_real(cell).value_or(INFINITY);
  const bool is_index = number >= 0 && number == std::floor(number) && number < 0x1p53;
  if (std::isinf(number) || (std::is_integral_v<Number> && !is_index)) {
    fail("{}: {} is not a {}. These files have decimal points and no header.", lines.place(), excerpt(cell),
         std::is_integral_v<Number> ? "whole number from 0" : "number");
  }
  return static_cast<Number>(number);
}

/// [rows, columns], with NaN for an empty cell. The rows are known beforehand, so a blank line can be a missing label.
template <class Number>
Tensor read_ogb_table(std::unique_ptr<ByteStream> stream, std::optional<int64_t> rows, std::string_view noun) {
  LineReader lines(std::move(stream));
  LongVector<Number> values;
  int64_t found = 0;
  int64_t width = 0;
  while (lines.next()) {
    const bool may_be_blank = std::is_floating_point_v<Number> && found < rows.value_or(0) && width <= 1;
    if (trim(lines.line()).empty() && !may_be_blank) continue;
    const size_t before = values.size();
    std::string_view rest = lines.line();
    const char separator = rest.find(';') != std::string_view::npos    ? ';'
                           : rest.find('\t') != std::string_view::npos ? '\t'
                                                                       : ',';
    if constexpr (std::is_integral_v<Number>)
      rest = rest.substr(0, rest.find_last_not_of(",;\t ") + 1);  // they have no gaps
    if (rest.empty() && !may_be_blank) continue;
    for (size_t end = 0; end != std::string_view::npos; rest.remove_prefix(end + 1)) {
      end = rest.find(separator);
      values.push_back(read_ogb_cell<Number>(lines, trim(rest.substr(0, end))));
    }
    const auto cells = static_cast<int64_t>(values.size() - before);
    if (found++ > 0 && cells != width)
      fail("{}: has {}, but the lines before it have {}.", lines.place(), counted(cells, "cell"), width);
    width = cells;
  }
  if (rows && found != *rows)
    fail("{}: has {}, but there are {}. It takes no header, and a blank line is a row with no values.", lines.name(),
         counted(found, "line"), counted(*rows, noun));
  Tensor table = to_tensor(values).view({found, std::max<int64_t>(width, 1)});
  while (table.size(1) > 1 && table.select(1, -1).isnan().all().item<bool>())
    table = table.slice(1, 0, -1);  // a comma at each end
  return table.contiguous();
}

Tensor read_ogb_list(std::unique_ptr<ByteStream> stream, std::optional<int64_t> rows = {}) {
  const std::string name = stream->name();
  const Tensor table = read_ogb_table<int64_t>(std::move(stream), rows, "graph");
  if (table.size(1) != 1) fail("{}: needs one number a line, but has {}.", name, table.size(1));
  return table.flatten();
}

/// int64 [edges, 2], counted over all graphs.
Tensor read_ogb_edges(const FileSet& files, const Tensor& node_counts) {
  const Tensor edge_counts = read_ogb_list(files.open("num-edge-list.csv"), node_counts.numel());
  auto stream = files.open("edge.csv");
  const std::string name = stream->name();
  const Tensor edges = read_ogb_table<int64_t>(std::move(stream), edge_counts.sum().item<int64_t>(), "edge");
  if (edges.numel() == 0) return edges.view({0, 2});
  if (edges.size(1) != 2) fail("{}: needs \"source,target\" on each line, but has {} numbers.", name, edges.size(1));

  const Tensor graphs = at::repeat_interleave(edge_counts);
  const Tensor sizes = node_counts.index_select(0, graphs);
  if (const Tensor outside = edges.amax(1).ge(sizes).nonzero(); outside.numel() > 0) {
    const auto edge = outside[0].item<int64_t>();
    fail("{}:{}: the edge {} > {} leaves graph {}, which has {} nodes. Nodes count from 0 within each graph.", name,
         edge + 1, edges[edge][0].item<int64_t>(), edges[edge][1].item<int64_t>(), graphs[edge].item<int64_t>(),
         sizes[edge].item<int64_t>());
  }
  return edges + (node_counts.cumsum(0) - node_counts).index_select(0, graphs).unsqueeze(1);
}

/// A few columns of integers are codes, as for atoms and bonds. Many are counts, as in a bag of words, and what is
/// written as 12.0 is a measurement, unless `types` names its first column of codes.
void add_ogb_features(DatasetBuilder& builder, Level level, int64_t rows, std::unique_ptr<ByteStream> stream,
                      const ColumnTypes& types) {
  constexpr int64_t most_coded_columns = 32;
  const std::string name = name_of(level) + "_feat";
  const bool are_measured = stream->peek(4096).find('.') != std::string::npos && !types.contains(name + "_0");
  const Tensor table = read_ogb_table<float>(std::move(stream), rows, name_of(level));
  if (are_measured || table.size(1) > most_coded_columns || !holds_whole_numbers(table.view({-1, 1})))
    return builder.add_numeric(level, name, table);
  for (int64_t i = 0; i < table.size(1); ++i)
    builder.add_categorical(level, fmt::format("{}_{}", name, i), table.select(1, i));
}

/// The files under split/, by the split's name and then by their own.
std::map<std::string, std::vector<std::filesystem::path>> find_ogb_splits(const std::filesystem::path& path,
                                                                          std::string_view ending) {
  std::vector<std::filesystem::path> files;
  if (const auto members = std::filesystem::is_directory(path) ? std::nullopt : archive_members(path)) {
    files.assign(members->begin(), members->end());
  } else {
    const bool is_raw = std::filesystem::canonical(path).filename() == "raw";
    std::error_code absent;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(is_raw ? path / "../split" : path, absent))
      files.push_back(entry.path());
  }
  std::map<std::string, std::vector<std::filesystem::path>> splits;
  for (const auto& file : files) {
    const std::filesystem::path name = without_compression_suffix(file.filename().string());
    const bool is_under_split =
        file.parent_path().filename() == "split" || file.parent_path().parent_path().filename() == "split";
    if (is_under_split && name.extension() == ending && part_named(name.stem().string()))
      splits[file.parent_path().filename()].push_back(file);
  }
  return splits;
}

void add_ogb_split(DatasetBuilder& builder, const std::filesystem::path& path, Level level, int64_t rows) {
  const auto splits = find_ogb_splits(path, ".csv");
  if (splits.empty()) return;
  if (splits.size() > 1) {
    warn(
        fmt::format("{}: has {} splits, and its own is the first, {}. For another, name its folder in data.split.file.",
                    path.string(), splits.size(), splits.begin()->first));
  }
  const Tensor parts = at::full({rows}, -1, at::kInt);
  for (const auto& file : splits.begin()->second) {
    const Tensor listed = read_ogb_list(
        decompressed(std::filesystem::is_directory(path) ? open_file(file) : open_archive_member(path, file)));
    if (listed.ge(rows).any().item<bool>())
      fail("{}: names the {} {}, but they run from 0 to {}.", file.string(), name_of(level),
           listed.max().item<int64_t>(), rows - 1);
    if (parts.index_select(0, listed).ge(0).any().item<bool>())
      fail("{}: names a {} that is also in another part of the split.", file.string(), name_of(level));
    const std::filesystem::path name = without_compression_suffix(file.filename().string());
    parts.index_fill_(0, listed, static_cast<int>(*part_named(name.stem().string())));
  }
  builder.add(split_column(level), parts);
}

/// valid.pt and test.pt list their links as `edge`, and their negatives as `edge_neg`.
TensorMap read_ogb_links(const std::filesystem::path& path, int64_t nodes) try {
  TensorMap pools;
  const auto splits = find_ogb_splits(path, ".pt");
  if (splits.empty()) return pools;
  for (const auto& file : splits.begin()->second) {
    const Part part = part_named(file.stem().string()).value_or(train_part);
    if (part == train_part) continue;
    TensorMap arrays =
        read_saved_arrays(*(std::filesystem::is_directory(path) ? open_file(file) : open_archive_member(path, file)));
    for (const bool are_links : {true, false}) {
      const Tensor& pairs = arrays[are_links ? "edge" : "edge_neg"];
      if (!pairs.defined() || pairs.dim() != 2 || pairs.size(1) != 2)
        fail("{}: has no lists of pairs called edge and edge_neg.", file.string());
      if ((pairs.lt(0) | pairs.ge(nodes)).any().item<bool>())
        fail("{}: names a node outside 0 to {}.", file.string(), nodes - 1);
      pools[given_pairs_pool(part, are_links)] = pairs.to(at::kLong);
    }
  }
  if (pools.size() < 4) fail("{}: lacks valid.pt or test.pt.", path.string());
  return pools;
} catch (const InputError& error) {
  warn(fmt::format("{} The data's own split of links is not used.", error.what()));
  return {};
}

/// mapping/mol.csv.gz has a row for each molecule.
void add_ogb_smiles(DatasetBuilder& builder, const std::filesystem::path& path, int64_t graphs) {
  std::error_code absent;
  const bool is_folder = std::filesystem::is_directory(path);
  const auto mapping =
      is_folder ? path / (std::filesystem::canonical(path).filename() == "raw" ? "../mapping" : "mapping") : path;
  if (!std::filesystem::exists(mapping, absent)) return;
  const FileSet files(mapping);
  if (!files.has("mol.csv")) return;
  const Table table = read_csv(files.open("mol.csv"));
  const auto column = table.find("smiles");
  if (!column || table.rows() != graphs)
    return warn(table.name() + ": is not used, since it does not give the smiles of each graph.");
  Categories texts = categorize_texts(graphs, [&](int64_t row) { return table.cell(row, *column); });
  builder.add({"smiles", Level::graph, ColumnType::text, std::move(texts.names)}, texts.codes);
}

}  // namespace

bool OgbReader::recognizes(const std::filesystem::path& path) const { return FileSet(path).has("num-node-list.csv"); }

Dataset OgbReader::read(const std::filesystem::path& path, const ReadOptions& options) const {
  const FileSet files(path);
  const Tensor node_counts = read_ogb_list(files.open("num-node-list.csv"));
  const auto nodes = node_counts.sum().item<int64_t>();
  const bool is_collection = node_counts.numel() != 1;
  const Tensor edges = read_ogb_edges(files, node_counts);

  DatasetBuilder builder;
  for (const auto& [level, rows] :
       {std::pair(Level::node, nodes), {Level::edge, edges.size(0)}, {Level::graph, node_counts.numel()}}) {
    const std::string noun = name_of(level);
    if (files.has(noun + "-feat.csv"))
      add_ogb_features(builder, level, rows, files.open(noun + "-feat.csv"), options.types);
    if (files.has(noun + "-label.csv"))
      builder.add_numeric(level, "label", read_ogb_table<double>(files.open(noun + "-label.csv"), rows, noun));
  }
  if (is_collection) add_ogb_smiles(builder, path, node_counts.numel());
  add_ogb_split(builder, path, is_collection ? Level::graph : Level::node, is_collection ? node_counts.numel() : nodes);

  Dataset dataset =
      std::move(builder).build(edges.select(1, 0), edges.select(1, 1), nodes,
                               is_collection ? at::constant_pad_nd(node_counts.cumsum(0), {1, 0}) : Tensor());
  if (undirected_.value_or(is_collection)) dataset.graph = make_undirected(dataset.graph);
  Attributes attributes = dataset.graph.attributes();
  attributes.pools = read_ogb_links(path, nodes);
  if (!attributes.pools.empty()) dataset.graph = dataset.graph.with_attributes(std::move(attributes));
  return dataset;
}

}  // namespace graphfit
