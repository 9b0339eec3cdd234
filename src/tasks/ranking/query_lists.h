#pragma once

#include "tasks/ranking/ranked_links.h"

namespace graphfit {

/// The queries of an evaluation or a prediction, and the candidates that each passes over.
struct QueryLists {
  /// `links` are sorted. A source that is a candidate is no answer to itself, except in triples.
  QueryLists(std::span<const RankedLink> links, const RankedData& data, int64_t relations);

  /// Returns the query's number. It passes over its links in the parts up to `last_known`.
  int64_t add(int32_t source, int32_t relation, int32_t last_known);
  std::span<const int32_t> known_of(int64_t query) const;
  /// As ranked.h describes them.
  TensorMap pools() const;

  std::vector<int64_t> queries;
  std::vector<int32_t> known;

 private:
  std::span<const RankedLink> links_;  // only while queries are added
  int64_t first_candidate_;
  bool passes_over_itself_;
};

/// Ranks the candidates by their training links: a yardstick, and the answer for a source of which nothing is known.
class Popularity {
 public:
  Popularity(std::span<const RankedLink> links, int64_t first_candidate, int64_t nodes);

  int32_t links_to(int64_t node) const { return counts_[node]; }
  /// Among the candidates that are not `known`, with ties at their mean.
  double rank(int64_t node, std::span<const int32_t> known) const;
  /// The most popular that are not `known`; fewer if there are no more.
  std::vector<int32_t> best(int64_t k, std::span<const int32_t> known) const;

 private:
  std::vector<int32_t> counts_;
  std::vector<int32_t> falling_;  // the candidates
};

}  // namespace graphfit
