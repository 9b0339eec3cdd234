#include "data/split.h"

#include <cmath>

#include "core/fail.h"
#include "core/tensors.h"
#include "core/text.h"
#include "data/categories.h"
#include "graphfit/core/random.h"

namespace graphfit {
namespace {

Part part_named(const Dataset& dataset, const std::string& name) {
  const std::string word = lower_case(name);
  if (word == "train" || word == "training") return train_part;
  if (word == "val" || word == "valid" || word == "validation" || word == "dev") return val_part;
  if (word == "test" || word == "testing") return test_part;
  fail("{}: the split column holds {}. Use train, val, test or a blank, or set data.split to ignore the column.",
       dataset.name, excerpt(name));
}

Tensor stored_split(const Dataset& dataset, const Column& column) {
  const Categories categories = categorize(dataset, column);
  std::vector<int8_t> parts{-1};
  for (const std::string& name : categories.names) parts.push_back(part_named(dataset, name));
  return to_tensor(parts).index_select(0, categories.codes + 1);
}

/// From a split column that repeats each graph's part on its nodes.
Tensor split_of_graphs(const Dataset& dataset, const Tensor& of_nodes) {
  const auto offsets = to_vector<int64_t>(dataset.graph.graph_offsets());
  std::vector<int8_t> parts(offsets.size() - 1, -1);
  for (int64_t graph = 0; graph < std::ssize(parts); ++graph) {
    const auto own = elements<const int8_t>(of_nodes).subspan(offsets[graph], offsets[graph + 1] - offsets[graph]);
    if (own.empty()) continue;
    parts[graph] = own[0];
    if (std::ranges::count(own, own[0]) == std::ssize(own)) continue;
    fail(
        "{}: the nodes of graph {} are in different parts of the split, but the task classifies whole graphs. Put a "
        "split column in graphs.csv, or set data.split.",
        dataset.name, dataset.id(Level::graph, graph));
  }
  return to_tensor(parts);
}

/// Spreads each class's shuffled members evenly over [0, 1) and cuts that line, so that the parts have their exact
/// sizes and each class is shared out in proportion.
Tensor stratified_split(const Tensor& labels, const SplitOptions& options, uint64_t seed) {
  std::map<int32_t, std::vector<int64_t>> members;
  const auto classes = elements<const int32_t>(labels);
  for (int64_t row = 0; row < std::ssize(classes); ++row) {
    if (classes[row] >= 0) members[classes[row]].push_back(row);
  }
  RandomStream random(RandomKey(options.seed.value_or(seed)).with("split"));
  std::vector<std::pair<double, int64_t>> line;
  for (auto& [label, rows] : members) {
    random.shuffle(rows);
    const double shift = random.uniform();
    for (size_t i = 0; i < rows.size(); ++i)
      line.emplace_back((static_cast<double>(i) + shift) / static_cast<double>(rows.size()), rows[i]);
  }
  std::ranges::sort(line);

  Tensor split = at::full({labels.numel()}, -1, at::kChar);
  const auto parts = elements<int8_t>(split);
  size_t next = 0;
  double cut = 0;
  for (const auto& [part, fraction] :
       {std::pair(train_part, options.train), {val_part, options.val}, {test_part, options.test}}) {
    cut += fraction;
    const size_t end = std::min<size_t>(line.size(), std::llround(cut * static_cast<double>(line.size())));
    for (; next < end; ++next) parts[line[next].second] = part;
  }
  return split;
}

}  // namespace

const Column* own_split(const Dataset& dataset, Level level) {
  const Column* column = dataset.find(level, "split");
  return column != nullptr ? column : dataset.find(level == Level::graph ? Level::node : Level::graph, "split");
}

Tensor split_rows(const Dataset& dataset, Level level, const Tensor& labels, const std::optional<SplitOptions>& options,
                  uint64_t seed) {
  // A copy of the graph keeps the derived tensor from staying in the dataset's cache.
  const auto by_node = [&](const Tensor& of_graphs) {
    return of_graphs.index_select(0, dataset.graph.with_attributes({}).node_graphs());
  };
  if (const Column* column = own_split(dataset, level); column != nullptr && !options) {
    Tensor split = stored_split(dataset, *column);
    if (column->level == level) return split;
    return level == Level::node ? by_node(split) : split_of_graphs(dataset, split);
  }
  if (own_split(dataset, level) != nullptr) warn("data.split replaces the data's own split with a random one.");
  const SplitOptions fractions = options.value_or(SplitOptions{});
  check_options(fractions, "data.split");
  if (level == Level::graph || !dataset.is_collection) return stratified_split(labels, fractions, seed);
  return by_node(stratified_split(at::zeros({dataset.graph.num_graphs()}, at::kInt), fractions, seed));
}

}  // namespace graphfit
