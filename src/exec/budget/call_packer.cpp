#include "exec/budget/call_packer.h"

#include <numeric>

#include "batching/count_caps.h"
#include "batching/packer.h"
#include "core/fail.h"
#include "exec/budget/probe_choice.h"

namespace graphfit {
namespace {

CallPacker::Group every_example(const Examples& examples) {
  CallPacker::Group all(examples.count());
  std::iota(all.begin(), all.end(), 0);
  return all;
}

CallPacker::Group rising(CallPacker::Group examples) {
  std::ranges::sort(examples);
  examples.erase(std::ranges::unique(examples).begin(), examples.end());
  return examples;
}

}  // namespace

CallPacker::CallPacker(SizedExamples examples, BatchOptions caps, std::optional<int64_t> max_rows)
    : examples_(std::move(examples)), caps_(caps), max_rows_(max_rows.value_or(INT64_MAX)) {}

PackSize CallPacker::size(const Group& examples) const {
  PackSize sum;
  for (const int64_t example : examples) sum = sum + examples_.size(example);
  return sum;
}

void CallPacker::check_caps() const {
  const Group all = every_example(examples_);
  for (const auto& [name, count, cap] : {std::tuple("max_nodes", &PackSize::nodes, caps_.max_nodes),
                                         std::tuple("max_edges", &PackSize::edges, caps_.max_edges)}) {
    const auto count_of = [this, member = count](int64_t example) { return examples_.size(example).*member; };
    const int64_t largest = std::ranges::max(all, {}, count_of);
    if (!cap || count_of(largest) <= *cap) continue;
    fail<DoesNotFit>(
        "{} of this call ({}) exceeds {} ({}).\nRaise {} to {}, or leave it out and let the budget decide.",
        examples_.name(largest), describe_size(examples_.size(largest)), name, *cap, name, count_of(largest));
  }
}

std::vector<CallPacker::Group> CallPacker::pack(const CostModel* costs, int64_t room) const {
  const Fits fits = [&](const PackSize& pack) {
    return pack.graphs <= max_rows_ && fits_counts(pack, caps_) && (costs == nullptr || costs->peak(pack) <= room);
  };
  std::vector<Group> packs;
  for (const PlannedPack& planned : pack_step(examples_, draws_of(every_example(examples_)), fits))
    packs.push_back(examples_of(planned.draws));
  return packs;
}

std::vector<int64_t> CallPacker::singles() const {
  std::vector<int64_t> chosen;
  for (const Candidate& single : spread_of(smallest_packs(examples_, 1, caps_)))
    chosen.push_back(single.draws[0].example);
  return chosen;
}

std::vector<CallPacker::Group> CallPacker::groups() const {
  std::vector<Group> chosen;
  for (const Candidate& group :
       growing_groups(smallest_packs(examples_, 1, caps_), std::min(examples_.count(), max_rows_), caps_)) {
    Group own = rising(examples_of(group.draws));
    if (own.size() == 1 && examples_.count() > 1) own = small_sample(2);  // the same one was drawn each time
    chosen.push_back(std::move(own));
  }
  return chosen;
}

// Evenly spaced among the smaller half: the very smallest are often alike.
CallPacker::Group CallPacker::small_sample(int64_t count) const {
  Group by_size = every_example(examples_);
  const auto has_no_edges = [&](int64_t example) { return examples_.size(example).edges == 0; };
  if (examples_.count() - std::ranges::count_if(by_size, has_no_edges) >= count) std::erase_if(by_size, has_no_edges);
  const auto rows_of = [&](int64_t example) {
    const PackSize own = examples_.size(example);
    return own.nodes + own.edges + own.targets;
  };
  std::ranges::stable_sort(by_size, {}, rows_of);
  count = std::min(count, examples_.count());
  const auto half = std::ranges::upper_bound(by_size, rows_of(by_size[(by_size.size() - 1) / 2]), {}, rows_of);
  const int64_t among = std::max(count, half - by_size.begin());
  Group sample(count);
  for (int64_t i = 0; i < count; ++i) sample[i] = by_size[(2 * i + 1) * among / (2 * count)];
  // Among examples of one size, a mean over nodes looks like one over graphs.
  const auto larger = std::ranges::upper_bound(by_size, rows_of(sample.front()), {}, rows_of);
  if (rows_of(sample.front()) == rows_of(sample.back()) && larger != by_size.end()) sample.back() = *larger;
  return rising(std::move(sample));
}

}  // namespace graphfit
