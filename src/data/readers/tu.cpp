// NAME_A.txt has a line "source, target" for each edge, and NAME_graph_indicator.txt each node's graph, all counted
// from 1. The optional NAME_{node,edge,graph}_{labels,attributes}.txt have a line for each node, edge or graph.

#include <cmath>

#include "core/fail.h"
#include "core/long_vector.h"
#include "core/tensors.h"
#include "core/text.h"
#include "data/readers/readers.h"
#include "io/file_set.h"
#include "io/line_reader.h"

namespace graphfit {
namespace {

/// The numbers of the current line, between commas or white space.
void parse_numbers(const LineReader& lines, std::vector<double>& numbers) {
  numbers.clear();
  const auto separates = [](char letter) {
    return letter == ',' || letter == ' ' || letter == '\t' || letter == ';' || letter == '"';
  };
  const std::string_view line = lines.line();
  for (const char* start = line.begin(); (start = std::find_if_not(start, line.end(), separates)) != line.end();) {
    const std::string_view word(start, std::find_if(start, line.end(), separates));
    const auto number = parse_real(word);
    if (!number) fail("{}: {} is not a number.", lines.place(), excerpt(word));
    numbers.push_back(*number);
    start = word.end();
  }
}

/// A number counted from 1, as an index from 0.
int32_t tu_index(const LineReader& lines, double number, int64_t count, std::string_view noun) {
  if (number < 1 || number > static_cast<double>(count) || number != std::floor(number)) {
    fail("{}: there is no {} {}: this format counts them from 1, here up to {}.", lines.place(), noun, number, count);
  }
  return static_cast<int32_t>(number) - 1;
}

/// [rows, columns]
template <class Real>
Tensor read_number_table(std::unique_ptr<ByteStream> stream, std::optional<int64_t> rows, std::string_view noun) {
  LineReader lines(std::move(stream));
  LongVector<Real> values;
  std::vector<double> numbers;
  int64_t found = 0;
  for (size_t width = 0; lines.next_filled(); ++found, width = numbers.size()) {
    parse_numbers(lines, numbers);
    if (numbers.empty() || (found > 0 && numbers.size() != width)) {
      fail("{}: has {}, but the lines before it have {}.", lines.place(), counted(std::ssize(numbers), "number"),
           width);
    }
    values.insert(values.end(), numbers.begin(), numbers.end());
  }
  if (rows && found != *rows)
    fail("{}: has {}, but there are {}.", lines.name(), counted(found, "line"), counted(*rows, noun));
  return to_tensor(values).view({found, std::max<int64_t>(std::ssize(numbers), 1)});
}

class TuFiles {
 public:
  explicit TuFiles(const std::filesystem::path& path) : files_(path) {
    constexpr std::string_view suffix = "_graph_indicator.txt";
    const auto names = files_.names_ending_in(suffix);
    if (names.empty()) fail("{}: has no NAME_graph_indicator.txt, which a TU dataset needs.", path.string());
    if (names.size() > 1)
      fail("{}: holds several TU datasets ({}). Give each its own folder.", path.string(), fmt::join(names, ", "));
    prefix_ = names[0].substr(0, names[0].size() - suffix.size() + 1);
  }
  bool has(const std::string& part) const { return files_.has(prefix_ + part + ".txt"); }
  std::unique_ptr<ByteStream> open(const std::string& part) const { return files_.open(prefix_ + part + ".txt"); }

 private:
  FileSet files_;
  std::string prefix_;
};

/// Each node's graph. A graph may have no nodes.
LongVector<int32_t> read_node_graphs(const TuFiles& files, std::optional<int64_t> graphs) {
  LineReader lines(files.open("graph_indicator"));
  LongVector<int32_t> node_graphs;
  for (std::vector<double> numbers; lines.next_filled();) {
    parse_numbers(lines, numbers);
    if (numbers.size() != 1) fail("{}: needs one graph number, but has {}.", lines.place(), excerpt(lines.line()));
    constexpr int64_t most_empty_graphs = 1'000'000;
    const int32_t graph = tu_index(lines, numbers[0], graphs.value_or(lines.number() + most_empty_graphs), "graph");
    if (!node_graphs.empty() && graph < node_graphs.back()) {
      fail("{}: graph {} follows graph {}. The nodes must be listed graph by graph.", lines.place(), graph + 1,
           node_graphs.back() + 1);
    }
    node_graphs.push_back(graph);
  }
  return node_graphs;
}

std::pair<Tensor, Tensor> read_tu_edges(const TuFiles& files, const LongVector<int32_t>& node_graphs) {
  LineReader lines(files.open("a"));
  LongVector<int32_t> sources;
  LongVector<int32_t> targets;
  for (std::vector<double> numbers; lines.next_filled();) {
    parse_numbers(lines, numbers);
    if (numbers.empty()) continue;  // a spreadsheet's blank row
    if (numbers.size() != 2) fail("{}: needs \"source, target\", but has {}.", lines.place(), excerpt(lines.line()));
    const int32_t source = sources.emplace_back(tu_index(lines, numbers[0], std::ssize(node_graphs), "node"));
    const int32_t target = targets.emplace_back(tu_index(lines, numbers[1], std::ssize(node_graphs), "node"));
    if (node_graphs[source] != node_graphs[target]) {
      fail("{}: the edge {} > {} leaves graph {} for graph {} (graphs counted from 0). An edge must stay in its graph.",
           lines.place(), source + 1, target + 1, node_graphs[source], node_graphs[target]);
    }
  }
  if (sources.empty()) warn(lines.name() + ": is empty, so the graphs have no edges.");
  Tensor from = to_tensor(std::exchange(sources, {}));
  return {std::move(from), to_tensor(targets)};
}

void add_tu_labels(DatasetBuilder& builder, Level level, const std::string& name, const Tensor& table) {
  for (int64_t i = 0; i < table.size(1); ++i) {
    builder.add_categorical(level, table.size(1) == 1 ? name : fmt::format("{}_{}", name, i), table.select(1, i));
  }
}

}  // namespace

bool TuReader::recognizes(const std::filesystem::path& path) const {
  const FileSet files(path);
  return !files.names_ending_in("_graph_indicator.txt").empty() || !files.names_ending_in("_graph_labels.txt").empty();
}

Dataset TuReader::read(const std::filesystem::path& path, const ReadOptions& /*options*/) const {
  const TuFiles files(path);
  DatasetBuilder builder;
  std::optional<int64_t> labelled_graphs;
  if (files.has("graph_labels")) {
    const Tensor labels = read_number_table<double>(files.open("graph_labels"), std::nullopt, "graph");
    labelled_graphs = labels.size(0);
    add_tu_labels(builder, Level::graph, "label", labels);
  }
  const LongVector<int32_t> node_graphs = read_node_graphs(files, labelled_graphs);
  const int64_t graphs = labelled_graphs.value_or(node_graphs.empty() ? 0 : node_graphs.back() + 1);
  if (!node_graphs.empty() && node_graphs.back() + 1 < graphs) {
    warn(
        fmt::format("{}: has labels for {} graphs, but the last node belongs to graph {}. The rest are taken as empty.",
                    path.string(), graphs, node_graphs.back() + 1));
  }
  std::vector<int64_t> graph_offsets(graphs + 1);
  for (const int32_t graph : node_graphs) ++graph_offsets[graph + 1];
  std::partial_sum(graph_offsets.begin(), graph_offsets.end(), graph_offsets.begin());
  const auto [sources, targets] = read_tu_edges(files, node_graphs);

  for (const auto& [level, rows] : {std::pair<Level, int64_t>{Level::node, std::ssize(node_graphs)},
                                    {Level::edge, sources.numel()},
                                    {Level::graph, graphs}}) {
    const std::string noun = name_of(level);
    if (level != Level::graph && files.has(noun + "_labels")) {
      add_tu_labels(builder, level, noun + "_label",
                    read_number_table<double>(files.open(noun + "_labels"), rows, noun));
    }
    if (files.has(noun + "_attributes")) {
      builder.add_numeric(level, noun + "_attributes",
                          read_number_table<float>(files.open(noun + "_attributes"), rows, noun));
    }
  }
  return std::move(builder).build(sources, targets, std::ssize(node_graphs), to_tensor(graph_offsets));
}

}  // namespace graphfit
