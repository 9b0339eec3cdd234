#include "tasks/to_sequence/token_shares.h"

#include <cmath>
#include <unordered_map>

#include "core/tensors.h"

namespace graphfit {
namespace {

struct TokenCounts {
  std::unordered_map<int32_t, double> counts;
  double total = 0;
  int32_t likeliest = token::boundary;

  double of(int32_t id) const { return counts.contains(id) ? counts.at(id) : 0; }
  void add(int32_t id) {
    ++total;
    if (++counts[id] > of(likeliest)) likeliest = id;
  }
};

/// Calls `visit(position, id)` for each token and the end. Late positions count as one.
template <class Visit>
void for_each_token(const Tensor& pool, int64_t start, int64_t length, const Visit& visit) {
  for (int64_t i = 0; i <= length; ++i)
    visit(std::min<int64_t>(i, 31), i < length ? pool.const_data_ptr<int32_t>()[start + i] : token::boundary);
}

}  // namespace

Baseline token_shares(const Tensor& pool, const Tensor& spans, int64_t vocabulary) {
  TokenCounts anywhere;
  std::vector<TokenCounts> by_position(32);
  const std::vector<int64_t> places = to_vector<int64_t>(spans);
  for (size_t i = 0; i < places.size(); i += 2) {
    for_each_token(pool, places[i], places[i + 1], [&](int64_t position, int32_t id) {
      anywhere.add(id);
      by_position[position].add(id);
    });
  }
  return {"constant", [=](Part /*part*/, int64_t /*number*/, std::span<const double> span, std::span<double> outputs) {
            std::ranges::fill(outputs, 0);
            for_each_token(pool, std::llround(span[0]), std::llround(span[1]), [&](int64_t position, int32_t id) {
              // Witten-Bell smoothing towards the shares at any position, and add-one smoothing of those.
              const TokenCounts& own = by_position[position];
              const auto kinds = static_cast<double>(own.counts.size() + 1);
              const double share = (anywhere.of(id) + 1) / (anywhere.total + static_cast<double>(vocabulary));
              outputs[0] -= std::log((own.of(id) + kinds * share) / (own.total + kinds));
              outputs[1] += id == own.likeliest && id != token::unknown ? 1 : 0;
            });
          }};
}

}  // namespace graphfit
