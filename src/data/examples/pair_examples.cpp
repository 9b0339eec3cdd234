#include "data/examples/pair_examples.h"

#include "core/fail.h"
#include "core/tensors.h"

namespace graphfit {

std::pair<int64_t, int64_t> PairExamples::ends(int64_t example) const {
  const auto own = elements<const int64_t>(ends_).subspan(2 * checked(example));
  return {own[0], own[1]};
}

std::string PairExamples::name(int64_t example) const {
  const auto [source, target] = ends(example);
  return fmt::format("edge {} > {}", names_(source), names_(target));
}

// In a pack they are the edges of a graph, which go by target and then by source.
std::vector<int64_t> PairExamples::target_numbers(std::span<const Draw> draws) const {
  std::vector<int64_t> numbers = Examples::target_numbers(draws);
  std::ranges::stable_sort(numbers, {}, [&](int64_t example) {
    const auto [source, target] = ends(example);
    return std::pair(target, source);
  });
  return numbers;
}

Picked PairExamples::picked(const Tensor& examples, std::span<const Draw> /*draws*/, const StepKey& /*step*/) const {
  Picked own{ends_.index_select(0, examples), labelled().targets.index_select(0, examples)};
  if (!labelled().rows.defined()) return own;
  const Tensor edges = labelled().rows.index_select(0, examples);
  for (const auto& [name, tensor] : graph().attributes().edge) own.of_pairs[name] = tensor.index_select(0, edges);
  return own;
}

std::shared_ptr<const Examples> edge_examples(const Graph& graph, Labelled labelled, NodeNames names) {
  const Tensor ends = at::stack({graph.incoming().indices, graph.with_attributes({}).edge_targets()}, 1);
  Tensor own = ends.index_select(0, labelled.rows).to(at::kLong);
  return std::make_shared<PairExamples>(graph, std::move(labelled), std::move(own), std::move(names));
}

}  // namespace graphfit
