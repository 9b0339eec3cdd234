// A block of candidates is transposed once and then serves every query. Its scores stay in the cache, where one pass
// of comparisons reads them, so nearly all the time goes into the dense product.

#include "kernels/cpu/highway_config.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "kernels/cpu/lookahead.h"
#include "kernels/cpu/product.h"
#include "kernels/cpu/select.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/select.cpp"
#include <hwy/foreach_target.h>

#include <hwy/aligned_allocator.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace graphfit::kernels::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr int64_t block_keys = 256;
constexpr int64_t panel_keys = 64;  // as wide as a product's widest panel, which it then need not copy
constexpr int64_t block_queries = 24;

/// `scores` has `block_keys` numbers, with NaN for those to pass over.
void keep_best(const Select& args, int64_t query, const float* scores, int64_t first_candidate) {
  const hn::ScalableTag<float> tag;
  const auto lanes = static_cast<int64_t>(hn::Lanes(tag));
  const auto least = hn::Set(tag, static_cast<const float*>(args.best_scores)[(query + 1) * args.k - 1]);
  auto any = hn::Gt(hn::Load(tag, scores), least);
  for (int64_t i = lanes; i < block_keys; i += lanes) any = hn::Or(any, hn::Gt(hn::Load(tag, scores + i), least));
  if (hn::AllFalse(tag, any)) return;
  for (int64_t i = 0; i < block_keys; ++i) args.offer(query, scores[i], first_candidate + i);
}

void count_rivals(const Select& args, int64_t query, const float* scores) {
  for (int64_t truth = args.truth_offsets[query]; truth < args.truth_offsets[query + 1]; ++truth) {
    const float own = static_cast<const float*>(args.truth_scores)[truth];
    int32_t count = 0;
    for (int64_t i = 0; i < block_keys; ++i) count += (scores[i] > own ? 1 : 0) + (scores[i] >= own ? 1 : 0);
    args.rivals[truth] += count;
  }
}

void score_truths(const Select& args, int64_t begin, int64_t end) {
  for (int64_t query = begin; query < end; ++query) {
    for (int64_t truth = args.truth_offsets[query]; truth < args.truth_offsets[query + 1]; ++truth) {
      run(Product::of_rows(static_cast<const float*>(args.queries) + query * args.width,
                           static_cast<const float*>(args.keys) + truth * args.width,
                           static_cast<float*>(args.truth_scores) + truth, 1, args.width, 1, /*rounds=*/false));
    }
  }
}

void select_queries(const Select& args, int64_t begin, int64_t end) {
  if (args.scores_truths) return score_truths(args, begin, end);
  const auto panels = hwy::AllocateAligned<float>(block_keys * args.width);
  const auto scores = hwy::AllocateAligned<float>(block_queries * block_keys);
  std::vector<int64_t> skipped(end - begin);
  for (int64_t query = begin; query < end; ++query) skipped[query - begin] = args.next_known(query, args.first_key);

  Lookahead nothing;
  for (int64_t first = 0; first < args.key_count; first += block_keys) {
    const int64_t keys = std::min(block_keys, args.key_count - first);
    const int64_t first_candidate = args.first_key + first;
    for (int64_t key = 0; key < keys; key += panel_keys) {
      copy_rows({static_cast<const float*>(args.keys) + (first + key) * args.width, 1, args.width}, args.width,
                std::min(panel_keys, keys - key), panels.get() + key * args.width);
    }
    for (int64_t first_query = begin; first_query < end; first_query += block_queries) {
      const int64_t queries = std::min(block_queries, end - first_query);
      for (int64_t key = 0; key < keys; key += panel_keys) {
        Product product = Product::of_rows(static_cast<const float*>(args.queries) + first_query * args.width,
                                           panels.get() + key * args.width, scores.get() + key, queries, args.width,
                                           std::min(panel_keys, keys - key), /*rounds=*/false);
        product.c_stride = block_keys;
        run(product, nothing);
      }
      for (int64_t query = first_query; query < first_query + queries; ++query) {
        float* own = scores.get() + (query - first_query) * block_keys;
        std::fill(own + keys, own + block_keys, NAN);
        for (int64_t& next = skipped[query - begin];
             next < args.known_spans[2 * query + 1] && args.known[next] < first_candidate + keys; ++next)
          own[args.known[next] - first_candidate] = NAN;
        args.k > 0 ? keep_best(args, query, own, first_candidate) : count_rivals(args, query, own);
      }
    }
  }
}

}  // namespace
}  // namespace graphfit::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace graphfit::kernels::cpu {

HWY_EXPORT(select_queries);

void run(const Select& args, int64_t begin, int64_t end) { HWY_DYNAMIC_DISPATCH(select_queries)(args, begin, end); }

}  // namespace graphfit::kernels::cpu
#endif
