#include "train/divergence.h"

#include <set>

#include "batching/planned_step.h"
#include "core/fail.h"
#include "ranks/collectives.h"

namespace graphfit {
namespace {

std::string list_examples(const Examples& examples, const std::vector<int64_t>& chosen) {
  constexpr size_t most_named = 5;
  std::vector<std::string> names;
  for (const int64_t example : std::span(chosen).first(std::min(chosen.size(), most_named)))
    names.push_back(examples.name(example));
  const size_t others = chosen.size() - names.size();
  return fmt::format("{}{}", fmt::join(names, ", "), others > 0 ? fmt::format(" and {} more", others) : "");
}

/// The examples whose own loss is not finite. Each graph runs alone; in a lone graph, the nodes' outputs tell.
std::vector<int64_t> find_culprits(Executor& executor, const PlannedStep& step) {
  std::vector<int64_t> culprits;
  if (step.num_packs() == 0) return culprits;
  if (!step.examples().share_a_graph()) {
    const PlannedStep singles = step.repacked(0, [](const PackSize& /*size*/) { return false; });
    for (int64_t i = 0; i < singles.num_packs(); ++i) {
      if (!std::isfinite(executor.infer(singles.only(i)).loss)) culprits.push_back(singles.draws(i)[0].example);
    }
  } else if (step.examples().level() == Level::node && step.num_packs() == 1) {
    executor.infer(step.only(0), [&](const Tensor& outputs, const Pack& /*pack*/) {
      const Tensor rows = (~outputs.isfinite().all(1)).nonzero().flatten().cpu();
      for (int64_t i = 0; i < rows.numel(); ++i) culprits.push_back(step.draws(0)[rows[i].item<int64_t>()].example);
    });
  }
  return culprits;
}

}  // namespace

std::string explain_divergence(Executor& executor, const Step& step) {
  std::vector<int64_t> all;
  for (int64_t i = 0; i < step.num_packs(); ++i) {
    for (const Draw& draw : step.draws(i)) all.push_back(draw.example);
  }
  all = of_all_ranks(all);
  std::vector<int64_t> culprits = of_all_ranks(find_culprits(executor, PlannedStep(step)));
  if (culprits.empty() || culprits.size() == all.size()) {
    return fmt::format("It holds {}. Lower optimizer.lr, set train.clip, or add scale to data.transforms.",
                       list_examples(step.examples(), all));
  }
  std::ranges::sort(culprits);
  culprits.erase(std::unique(culprits.begin(), culprits.end()), culprits.end());
  return fmt::format("It comes from {}. Look there for extreme features or targets, or add scale to data.transforms.",
                     list_examples(step.examples(), culprits));
}

}  // namespace graphfit
