#include "ops/full_softmax.h"

#include "core/fail.h"
#include "core/threads.h"
#include "kernels/cpu/powers.h"
#include "ops/dense_product.h"

namespace graphfit {
namespace {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

/// Some queries against some keys.
struct ScoreTile {
  int64_t first_query;
  int64_t first_key;
  Tensor scores;

  Tensor of_queries(const Tensor& all) const { return all.narrow(0, first_query, scores.size(0)); }
  Tensor of_keys(const Tensor& all) const { return all.narrow(0, first_key, scores.size(1)); }

  /// In float32 on the CPU, it calls `visit(query, scores, count)` for each row and returns true.
  template <class Visit>
  bool for_each_own_row(const Visit& visit) const {
    if (!has_own_product(scores)) return false;
    auto* all = scores.data_ptr<float>();
    const int64_t count = scores.size(1);
    share_range(scores.size(0), 16, [&](int64_t row, int64_t end) {
      for (; row < end; ++row) visit(first_query + row, all + row * count, count);
    });
    return true;
  }
};

template <class Visit>
void for_each_score_tile(const Tensor& queries, const Tensor& keys, const Visit& visit) {
  // The CPU's fits its caches, and a GPU's is worth its launches.
  const int64_t most_queries = std::min<int64_t>(queries.size(0), queries.is_cpu() ? 512 : 1024);
  const int64_t most_keys = std::min<int64_t>(keys.size(0), queries.is_cpu() ? 512 : 8192);
  const Tensor buffer = at::empty({most_queries * most_keys}, queries.options());
  for (int64_t key = 0; key < keys.size(0); key += most_keys) {
    const Tensor some_keys = keys.slice(0, key, key + most_keys);
    for (int64_t query = 0; query < queries.size(0); query += most_queries) {
      const Tensor some = queries.slice(0, query, query + most_queries);
      const Tensor scores = buffer.narrow(0, 0, some.size(0) * some_keys.size(0)).view({some.size(0), -1});
      product_into(scores, some, some_keys.t());
      visit(ScoreTile{query, key, scores});
    }
  }
}

struct LogSumExpOfProducts : torch::autograd::Function<LogSumExpOfProducts> {
  static Tensor forward(AutogradContext* context, const Tensor& queries, const Tensor& keys) {
    Tensor log_sums = at::full({queries.size(0)}, -INFINITY, queries.options());
    for_each_score_tile(queries, keys, [&](const ScoreTile& tile) {
      const auto add = [&](int64_t query, const float* scores, int64_t count) {
        kernels::cpu::add_powers(scores, count, log_sums.data_ptr<float>()[query]);
      };
      if (tile.for_each_own_row(add)) return;
      Tensor own = tile.of_queries(log_sums);
      at::logaddexp_out(own, own, tile.scores.logsumexp(1));
    });
    context->save_for_backward({queries, keys, log_sums});
    return log_sums;
  }

  static variable_list backward(AutogradContext* context, const variable_list& grads) {
    if (at::GradMode::is_enabled())
      fail<Error>("a softmax over all candidates has no second derivative. Leave create_graph off.");
    const variable_list saved = context->get_saved_variables();
    const Tensor& queries = saved[0];
    const Tensor& keys = saved[1];
    const Tensor& log_sums = saved[2];
    const Tensor factors = grads[0].contiguous();
    const Tensor of_queries = at::zeros_like(queries);
    const Tensor of_keys = at::zeros_like(keys);
    for_each_score_tile(queries, keys, [&](const ScoreTile& tile) {
      const auto share = [&](int64_t query, float* scores, int64_t count) {
        kernels::cpu::to_shares(scores, count, log_sums.const_data_ptr<float>()[query],
                                factors.const_data_ptr<float>()[query]);
      };
      if (!tile.for_each_own_row(share))
        tile.scores.sub_(tile.of_queries(log_sums).unsqueeze(1)).exp_().mul_(tile.of_queries(factors).unsqueeze(1));
      product_into(tile.of_queries(of_queries), tile.scores, tile.of_keys(keys), {.adds = true});
      product_into(tile.of_keys(of_keys), tile.scores.t(), tile.of_queries(queries), {.adds = true});
    });
    return {of_queries, of_keys};
  }
};

}  // namespace

Tensor log_sum_exp_of_products(const Tensor& queries, const Tensor& keys) {
  return LogSumExpOfProducts::apply(queries.contiguous(), keys.contiguous());
}

}  // namespace graphfit
