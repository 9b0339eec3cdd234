#include "tasks/ranking/query_lists.h"

#include "core/tensors.h"
#include "graph/ranked.h"

namespace graphfit {

QueryLists::QueryLists(std::span<const RankedLink> links, const RankedData& data, int64_t relations)
    : links_(links),
      first_candidate_(data.first_candidate),
      passes_over_itself_(data.first_candidate == 0 && !data.has_triples) {
  for (int64_t relation = 0; relation < relations; ++relation) queries.insert(queries.end(), {relation, 0, 0});
}

int64_t QueryLists::add(int32_t source, int32_t relation, int32_t last_known) {
  const int64_t first = std::ssize(known);
  for (const RankedLink& link : std::ranges::equal_range(links_, std::pair(source, relation), {}, &RankedLink::query)) {
    if (link.part <= last_known) known.push_back(link.target);
  }
  const auto place = std::lower_bound(known.begin() + first, known.end(), source);
  if (passes_over_itself_ && (place == known.end() || *place != source)) known.insert(place, source);
  queries.insert(queries.end(), {relation, first, std::ssize(known)});
  return std::ssize(queries) / 3 - 1;
}

std::span<const int32_t> QueryLists::known_of(int64_t query) const {
  return std::span(known).first(queries[3 * query + 2]).subspan(queries[3 * query + 1]);
}

TensorMap QueryLists::pools() const {
  return {{attribute::queries, to_tensor(queries).view({-1, 3})},
          {attribute::known, to_tensor(known)},
          {attribute::first_candidate, at::full({1}, first_candidate_, at::kLong)}};
}

Popularity::Popularity(std::span<const RankedLink> links, int64_t first_candidate, int64_t nodes)
    : counts_(nodes), falling_(nodes - first_candidate) {
  for (const RankedLink& link : links) counts_[link.target] += link.part == train_part ? 1 : 0;
  std::iota(falling_.begin(), falling_.end(), first_candidate);
  std::ranges::stable_sort(falling_, std::greater(), [&](int32_t node) { return counts_[node]; });
}

double Popularity::rank(int64_t node, std::span<const int32_t> known) const {
  const int32_t own = counts_[node];
  const auto equal =
      std::ranges::equal_range(falling_, own, std::greater(), [&](int32_t other) { return counts_[other]; });
  int64_t halves = 2 * (equal.begin() - falling_.begin()) + std::ssize(equal);
  for (const int32_t other : known) halves -= (counts_[other] > own ? 1 : 0) + (counts_[other] >= own ? 1 : 0);
  return 1 + static_cast<double>(halves) / 2;
}

std::vector<int32_t> Popularity::best(int64_t k, std::span<const int32_t> known) const {
  std::vector<int32_t> found;
  for (auto next = falling_.begin(); next != falling_.end() && std::ssize(found) < k; ++next) {
    if (!std::ranges::binary_search(known, *next)) found.push_back(*next);
  }
  return found;
}

}  // namespace graphfit
