#pragma once

#include <array>
#include <cstdint>

#include "kernels/arguments.h"

namespace graphfit::kernels {

/// Scores one tile of candidates for each query by dot products, and keeps only what a ranking needs of them: each
/// query's k best, or how many beat each of its truths. Those add up from tile to tile.
///
/// On a GPU a query is shared by several threads, each with a slice of the tile and results of its own.
struct Select {
  static constexpr int at_once = 8;  // candidates, for each load of a query

  Types types;
  const void* queries = nullptr;  ///< [width, query_count], so that neighbouring threads read neighbouring numbers
  const void* keys = nullptr;     ///< [key_count, width]
  int64_t query_count = 0;
  int64_t key_count = 0;
  int64_t width = 0;
  int64_t first_key = 0;  ///< the number of the tile's first candidate
  int64_t slices = 1;

  const int64_t* known_spans = nullptr;  ///< [query_count, 2] Where each query's list in `known` starts and ends.
  const int32_t* known = nullptr;        ///< candidates to pass over, rising in each list
  int64_t known_count = 0;

  int64_t k = 0;
  void* best_scores = nullptr;  ///< [slices, query_count, k], falling; at first -inf
  int64_t* best = nullptr;      ///< their candidates

  const int64_t* truth_offsets = nullptr;  ///< [query_count + 1]
  int64_t truth_count = 0;
  void* truth_scores = nullptr;  ///< [truth_count]
  int64_t* rivals = nullptr;     ///< [slices, truth_count] 2 for each higher score, and 1 for each equal one
  /// The keys are then those of the truths, and only `truth_scores` is written. They so round as all others do.
  bool scores_truths = false;

  GRAPHFIT_HOST_DEVICE int64_t items() const { return query_count * (scores_truths ? 1 : slices); }

  /// The place in `known` of the query's first candidate from `candidate` on.
  GRAPHFIT_HOST_DEVICE int64_t next_known(int64_t query, int64_t candidate) const {
    const int64_t first = known_spans[2 * query];
    return first +
           count_while(known_spans[2 * query + 1] - first, [&](int64_t i) { return known[first + i] < candidate; });
  }

  /// Of equal scores, the one that came first stays ahead.
  template <class Real>
  GRAPHFIT_HOST_DEVICE void offer(int64_t list, Real score, int64_t candidate) const {
    Real* scores = static_cast<Real*>(best_scores) + list * k;
    int64_t place = k - 1;
    if (!(score > scores[place])) return;
    for (; place > 0 && score > scores[place - 1]; --place) {
      scores[place] = scores[place - 1];
      best[list * k + place] = best[list * k + place - 1];
    }
    scores[place] = score;
    best[list * k + place] = candidate;
  }

  /// Calls `take(key, score)` for the keys from `first` to before `end`.
  template <class Real, class Take>
  GRAPHFIT_HOST_DEVICE void score(int64_t query, int64_t first, int64_t end, const Take& take) const {
    for (; first < end; first += at_once) {
      std::array<Real, at_once> sums{};
      for (int64_t column = 0; column < width; ++column) {
        const Real factor = static_cast<const Real*>(queries)[column * query_count + query];
        GRAPHFIT_UNROLL
        for (int i = 0; i < at_once; ++i)
          sums[i] += factor * static_cast<const Real*>(keys)[(first + i < end ? first + i : first) * width + column];
      }
      GRAPHFIT_UNROLL
      for (int i = 0; i < at_once; ++i) {
        if (first + i < end) take(first + i, sums[i]);
      }
    }
  }

  template <class Real, class Index>
  GRAPHFIT_HOST_DEVICE void run(int64_t item) const {
    const int64_t query = item % query_count;
    const int64_t slice = item / query_count;
    auto* truths = static_cast<Real*>(truth_scores);
    const int64_t first_truth = k > 0 ? 0 : truth_offsets[query];
    const int64_t end_truth = k > 0 ? 0 : truth_offsets[query + 1];
    const int64_t first = scores_truths ? first_truth : key_count * slice / slices;
    const int64_t end = scores_truths ? end_truth : key_count * (slice + 1) / slices;
    int64_t skipped = next_known(query, first_key + first);
    const int64_t end_known = known_spans[2 * query + 1];
    score<Real>(query, first, end, [&](int64_t key, Real own) {
      if (scores_truths) {
        truths[key] = own;
      } else if (skipped < end_known && known[skipped] == first_key + key) {
        ++skipped;
      } else if (k > 0) {
        offer(item, own, first_key + key);
      } else {
        for (int64_t truth = first_truth; truth < end_truth; ++truth) {
          if (own >= truths[truth]) rivals[slice * truth_count + truth] += own > truths[truth] ? 2 : 1;
        }
      }
    });
  }
};

template <class Visit>
void visit_arrays(Select& args, const Visit& visit) {
  visit(args.queries, args.types.reals(args.width * args.query_count));
  visit(args.keys, args.types.reals(args.key_count * args.width));
  visit(args.known_spans, 16 * args.query_count);
  visit(args.known, 4 * args.known_count);
  visit(args.best_scores, args.types.reals(args.slices * args.query_count * args.k));
  visit(args.best, 8 * args.slices * args.query_count * args.k);
  visit(args.truth_offsets, 8 * (args.query_count + 1));
  visit(args.truth_scores, args.types.reals(args.truth_count));
  visit(args.rivals, 8 * args.slices * args.truth_count);
}

}  // namespace graphfit::kernels
