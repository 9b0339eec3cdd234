#include "exec/budget/probe_choice.h"

#include <algorithm>

#include "batching/count_caps.h"
#include "core/fail.h"
#include "core/tensors.h"
#include "graphfit/core/random.h"

namespace graphfit {
namespace {

constexpr std::array extreme_counts{&PackSize::nodes, &PackSize::edges, &PackSize::targets, &PackSize::tokens,
                                    &PackSize::longest};

int64_t elements_in(const Candidate& candidate) {
  return candidate.size.nodes + candidate.size.edges + candidate.size.tokens;
}

Pack shrunken(const Pack& pack, int64_t nodes, int64_t edges, int64_t targets) {
  RandomStream random(RandomKey(nodes).with(edges));
  const auto draw = [&](int64_t count, int64_t bound) {
    std::vector<int64_t> values(count);
    for (int64_t& value : values) value = random.below(bound);
    return to_tensor(values);
  };
  const auto random_like = [&](const Graph& graph, int64_t count) {
    Attributes attributes = graph.attributes();
    for (auto& [name, tensor] : attributes.node) tensor = tensor.narrow(0, 0, nodes);
    for (auto& [name, tensor] : attributes.edge) tensor = tensor.index_select(0, draw(count, graph.num_edges()));
    const Tensor sources = draw(count, nodes);
    // Where an example is several graphs, all but the first stay empty.
    const Tensor offsets = at::constant_pad_nd(at::full({graph.num_graphs()}, nodes, at::kLong), {1, 0});
    return Graph::from_edges(sources, draw(count, nodes), nodes, std::move(attributes),
                             graph.num_graphs() > 1 ? offsets : Tensor());
  };
  const Graph graph = random_like(pack.graph, edges);
  if (!pack.wanted.rows.defined() && !pack.wanted.pairs) {
    // The targets are those of the graphs, or else as many for each node.
    return {graph,
            {},
            pack.targets.size(0) == pack.graph.num_graphs()
                ? pack.targets
                : pack.targets.slice(0, 0, pack.targets.size(0) / pack.graph.num_nodes() * nodes)};
  }
  if (const Tensor& tuples = pack.wanted.rows; tuples.defined() && tuples.dim() == 2) {
    const Tensor own = std::get<0>(draw(targets, pack.targets.size(0)).sort());
    return {graph, {draw(targets * tuples.size(1), nodes).view({targets, -1})}, pack.targets.index_select(0, own)};
  }
  const Wanted wanted =
      pack.wanted.pairs ? Wanted{.pairs = random_like(*pack.wanted.pairs, targets)} : Wanted{draw(targets, nodes)};
  return {graph, wanted, pack.targets.index_select(0, draw(targets, pack.targets.size(0)))};
}

}  // namespace

std::string Candidate::name() const {
  return examples->share_a_graph() ? "the graph" : examples->name(draws[0].example);
}

std::string Candidate::name_and_size() const {
  return fmt::format("{} ({}{})", name(), examples->samples_neighbors() ? "up to " : "", describe_size(size));
}

std::vector<Candidate> smallest_packs(const Examples& examples, int64_t step_examples, const BatchOptions& batch) {
  std::vector<Candidate> candidates;
  if (examples.count() == 0) return candidates;
  if (examples.share_a_graph()) {
    // Examples differ only under a decoder, where the costliest step has the longest targets.
    std::vector<std::pair<int64_t, int64_t>> by_targets(examples.count());
    for (int64_t i = 0; i < examples.count(); ++i) by_targets[i] = {-examples.size(i).targets, i};
    std::ranges::sort(by_targets);
    Candidate step{&examples, {}, examples.shared_size()};
    for (int64_t i = 0; i < step_examples; ++i) {
      step.draws.push_back({by_targets[i % examples.count()].second, i});
      step.size = step.size + examples.size(step.draws.back().example);
    }
    candidates.push_back(std::move(step));
    return candidates;
  }
  const int64_t stride = examples.count() / 100'000 + 1;
  PackSize most;
  for (int64_t example = 0; example < examples.count(); ++example) {
    const PackSize size = examples.size(example);
    if (!fits_counts(size, batch)) continue;
    bool is_record = false;
    for (const auto count : extreme_counts)
      is_record |= size.*count > std::exchange(most.*count, std::max(most.*count, size.*count));
    if (is_record || example % stride == 0) candidates.push_back({&examples, {{example, 0}}, size});
  }
  return candidates;
}

std::vector<Candidate> spread_of(std::vector<Candidate> candidates) {
  if (candidates.empty()) return {};
  std::ranges::stable_sort(candidates, {}, elements_in);
  std::vector<Candidate> chosen;
  const auto choose = [&](const Candidate& candidate) {
    if (std::ranges::count(chosen, candidate.size, &Candidate::size) == 0) chosen.push_back(candidate);
  };
  for (const double quantile : {0.0, 0.1, 0.3, 0.5, 0.7, 0.9, 0.98, 1.0}) {
    choose(candidates[static_cast<size_t>(quantile * static_cast<double>(candidates.size() - 1))]);
  }
  for (const auto count : extreme_counts) {
    choose(std::ranges::max(candidates, {}, [&](const Candidate& candidate) { return candidate.size.*count; }));
  }
  // A tiny graph's density says little about bytes, so the extremes come from the larger half.
  const auto [sparsest, densest] =
      std::ranges::minmax(std::span(candidates).subspan(candidates.size() / 2), {}, [](const Candidate& candidate) {
        return static_cast<double>(candidate.size.edges) / static_cast<double>(candidate.size.nodes + 1);
      });
  choose(sparsest);
  choose(densest);
  std::ranges::stable_sort(chosen, {}, elements_in);
  return chosen;
}

std::vector<Candidate> growing_groups(const std::vector<Candidate>& singles, int64_t step_examples,
                                      const BatchOptions& batch) {
  // Beyond both of these, a probe teaches nothing new.
  constexpr int64_t most_graphs = 256;
  constexpr int64_t most_elements = 40000;
  std::vector<Candidate> groups;
  RandomStream random(RandomKey(0).with("probes"));
  for (int64_t graphs = 2; !singles.empty() && graphs / 2 < step_examples; graphs *= 2) {
    // Sampled packs share nodes, so their cost is not linear, and each size has to be tried.
    const bool is_linear = !singles[0].examples->samples_neighbors();
    if (graphs > most_graphs &&
        ((is_linear && elements_in(groups.back()) > most_elements) || std::ssize(groups.back().draws) < graphs / 2))
      break;
    Candidate group{singles[0].examples, {}, {}};
    for (int64_t position = 0; position < std::min(graphs, step_examples); ++position) {
      const Candidate& single = singles[random.below(std::ssize(singles))];
      if (!fits_counts(group.size + single.size, batch)) continue;
      group.draws.push_back({single.draws[0].example, position});
      group.size = group.size + single.size;
    }
    groups.push_back(std::move(group));
  }
  return groups;
}

std::vector<std::function<Pack()>> shrunken_copies(const Pack& pack) {
  std::vector<std::function<Pack()>> copies;
  const Graph& graph = pack.graph;
  for (int64_t limit = 16; limit <= 16384 && limit / 4 < graph.num_nodes(); limit *= 4) {
    const int64_t nodes = std::min(limit, graph.num_nodes());
    const auto scaled = [&](int64_t count) {
      return static_cast<int64_t>(static_cast<double>(count) * static_cast<double>(nodes) /
                                  static_cast<double>(graph.num_nodes()));
    };
    const int64_t edges = std::min(scaled(graph.num_edges()), nodes * nodes);
    const int64_t targets = scaled(pack.targets.size(0)) + 1;
    for (const auto& shape : {std::pair(edges / 2, targets), {edges, targets}, {edges, 2 * targets}}) {
      copies.emplace_back([pack, nodes, shape] { return shrunken(pack, nodes, shape.first, shape.second); });
    }
  }
  return copies;
}

}  // namespace graphfit
