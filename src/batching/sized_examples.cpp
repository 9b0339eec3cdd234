#include "batching/sized_examples.h"

#include "core/fail.h"

namespace graphfit {

SizedExamples::SizedExamples(Tensor counts, std::string noun)
    : counts_(std::move(counts)), at_(counts_.accessor<const int64_t, 2>()), noun_(std::move(noun)) {}

std::string SizedExamples::name(int64_t example) const { return fmt::format("{} {}", noun_, example); }

PackSize SizedExamples::size(int64_t example) const {
  const auto own = at_[example];
  return {.nodes = own[0], .edges = own[1], .graphs = 1, .targets = own[2], .node_pairs = own[0] * own[0]};
}

std::future<Pack> SizedExamples::collate(std::span<const Draw> /*draws*/, const StepKey& /*step*/,
                                         std::launch /*policy*/) const {
  fail<Error>("only the sizes of these examples are known, so they cannot be collated here.");
}

std::vector<int64_t> examples_of(std::span<const Draw> draws) {
  std::vector<int64_t> examples(draws.size());
  std::ranges::transform(draws, examples.begin(), &Draw::example);
  return examples;
}

std::vector<Draw> draws_of(std::span<const int64_t> examples) {
  std::vector<Draw> draws;
  draws.reserve(examples.size());
  for (const int64_t example : examples) draws.push_back({example, std::ssize(draws)});
  return draws;
}

}  // namespace graphfit
