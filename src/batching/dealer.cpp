#include "batching/dealer.h"

#include <queue>

#include "ranks/collectives.h"

namespace graphfit {

// A price is the bytes that one more unit adds to a typical pack. They stand in for time, which is not repeatable.
Dealer::Dealer(const Examples& examples, const ByteCap* byte_cap) {
  if (byte_cap != nullptr && !examples.samples_neighbors()) {
    constexpr int64_t typical_count = 32;
    PackSize typical;
    for (int64_t i = 0; i < typical_count && examples.count() > 0; ++i)
      typical = typical + examples.size(i * examples.count() / typical_count);
    const auto price = [&](int64_t PackSize::* unit) {
      PackSize doubled = typical;
      doubled.*unit *= 2;
      return static_cast<double>(std::max<int64_t>(byte_cap->peak(doubled) - byte_cap->peak(typical), 0)) /
             static_cast<double>(typical.*unit + 1);
    };
    prices_ = {price(&PackSize::nodes), price(&PackSize::edges), price(&PackSize::graphs) + 1, price(&PackSize::tokens),
               price(&PackSize::node_pairs)};
  }
  prices_ = first_ranks(Message().put(prices_)).take<Prices>();
}

// The costliest draw first, each to the rank that has the least so far.
std::vector<Draw> Dealer::hand_of(int64_t rank, int64_t ranks, const Examples& examples,
                                  std::span<const Draw> draws) const {
  if (examples.share_a_graph()) return {draws.begin(), rank == 0 ? draws.end() : draws.begin()};
  std::vector<std::pair<double, Draw>> priced;
  priced.reserve(draws.size());
  for (const Draw& draw : draws) {
    const PackSize size = examples.size(draw.example);
    const auto of = [](int64_t units, double price) { return static_cast<double>(units) * price; };
    priced.emplace_back(of(size.nodes, prices_.node) + of(size.edges, prices_.edge) + prices_.graph +
                            of(size.tokens, prices_.token) + of(size.node_pairs, prices_.node_pair),
                        draw);
  }
  std::ranges::stable_sort(priced, std::greater{}, &std::pair<double, Draw>::first);

  using Load = std::pair<double, int64_t>;
  std::priority_queue<Load, std::vector<Load>, std::greater<>> loads;
  for (int64_t other = 0; other < ranks; ++other) loads.emplace(0, other);
  std::vector<Draw> hand;
  for (const auto& [cost, draw] : priced) {
    const auto [load, lightest] = loads.top();
    loads.pop();
    loads.emplace(load + cost, lightest);
    if (lightest == rank) hand.push_back(draw);
  }
  std::ranges::sort(hand, {}, &Draw::position);
  return hand;
}

}  // namespace graphfit
