#include "graphfit/data/mixing_generator.h"

#include <array>
#include <cmath>
#include <set>

#include "core/fail.h"
#include "core/headroom.h"
#include "core/long_vector.h"
#include "core/tensors.h"
#include "graphfit/core/random.h"

namespace graphfit {
namespace {

constexpr double pareto_shape = 1.3;  // below 2, so that sizes have no finite variance
constexpr int edges_per_node = 2;
/// By class, how readily an edge is accepted between nodes of the same colour and of different colours.
constexpr std::array<std::pair<double, double>, 3> acceptance{{{1.0, 1.0}, {1.0, 0.2}, {0.05, 1.0}}};

int32_t draw_class(const std::vector<double>& shares, RandomStream& random) {
  double left = random.uniform() * std::reduce(shares.begin(), shares.end());
  int32_t label = 0;
  for (; label + 1 < std::ssize(shares) && left >= shares[label]; ++label) left -= shares[label];
  return label;
}

std::set<std::pair<int64_t, int64_t>> draw_edges(std::span<const int32_t> colours, int32_t label,
                                                 RandomStream& random) {
  constexpr int most_tries = 100;  // a tiny graph may have no acceptable pair left
  std::set<std::pair<int64_t, int64_t>> edges;
  for (int64_t node = 0; node < std::ssize(colours); ++node) {
    for (int tries = 0, added = 0; added < edges_per_node && tries < most_tries; ++tries) {
      const int64_t other = random.below(std::ssize(colours));
      const double chance = colours[node] == colours[other] ? acceptance.at(label).first : acceptance.at(label).second;
      if (other == node || random.uniform() >= chance || !edges.emplace(node, other).second) continue;
      edges.emplace(other, node);
      ++added;
    }
  }
  return edges;
}

}  // namespace

void MixingGenerator::Options::describe(Fields& f) {
  f("graphs", graphs, at_least(1));
  f("min_nodes", min_nodes, at_least(1));
  f("max_nodes", max_nodes, at_least(1));
  f("shares", shares, above(0));
  f("seed", seed, at_least(0));
  f.check(min_nodes <= max_nodes, "max_nodes", "must be at least min_nodes.");
  f.check(shares.size() == acceptance.size(), "shares", "needs three numbers: for random, alike and unlike.");
}

MixingGenerator::MixingGenerator(Options options) : options_(std::move(options)) { check_options(options_, "mixing"); }

Dataset MixingGenerator::generate() const {
  // The mean of a Pareto distribution that is cut off at its top.
  const auto least = static_cast<double>(options_.min_nodes);
  const double mean_nodes =
      least * (pareto_shape - std::pow(least / static_cast<double>(options_.max_nodes), pareto_shape - 1)) /
      (pareto_shape - 1);
  constexpr double bytes_of_a_node = 8 + 2 * edges_per_node * 4;
  check_headroom(static_cast<double>(options_.graphs) * mean_nodes * bytes_of_a_node, "data.generate.graphs",
                 fmt::format("{} graphs of about {:.0f} nodes", options_.graphs, mean_nodes), "Lower it, or min_nodes");
  const std::vector<std::string> colour_names{"blue", "green", "red", "yellow"};
  std::vector<int32_t> labels;
  LongVector<int32_t> colours;
  LongVector<int64_t> sources;
  LongVector<int64_t> targets;
  std::vector<int64_t> graph_offsets{0};
  for (int64_t graph = 0; graph < options_.graphs; ++graph) {
    RandomStream random(RandomKey(options_.seed).with("mixing").with(graph));
    labels.push_back(draw_class(options_.shares, random));
    const double size = static_cast<double>(options_.min_nodes) * std::pow(1 - random.uniform(), -1 / pareto_shape);
    const auto nodes = static_cast<int64_t>(std::min(size, static_cast<double>(options_.max_nodes)));
    for (int64_t node = 0; node < nodes; ++node)
      colours.push_back(static_cast<int32_t>(random.below(std::ssize(colour_names))));
    const int64_t first = graph_offsets.back();
    for (const auto& [source, target] : draw_edges(std::span(colours).last(nodes), labels.back(), random)) {
      sources.push_back(first + source);
      targets.push_back(first + target);
    }
    graph_offsets.push_back(first + nodes);
  }
  DatasetBuilder builder;
  builder.add({"colour", Level::node, ColumnType::categorical, colour_names}, to_tensor(colours));
  builder.add({"label", Level::graph, ColumnType::categorical, {"random", "alike", "unlike"}}, to_tensor(labels));
  return std::move(builder).build(to_tensor(sources), to_tensor(targets), graph_offsets.back(),
                                  to_tensor(graph_offsets));
}

}  // namespace graphfit
