#include "nn/ranking/ranking_head.h"

#include "core/tensors.h"
#include "ops/device_switch.h"
#include "ops/full_softmax.h"
#include "ops/shortcuts.h"

namespace graphfit {
namespace {

/// A probe's graph may be smaller than the one that its pools were made for.
int64_t first_candidate_in(const Graph& graph) {
  return std::min(graph.attributes().pools.at(attribute::first_candidate).item<int64_t>(), graph.num_nodes() - 1);
}

/// [truths] How many other truths of its query come before each one: by score, and of equal ones by place.
Tensor truths_before(const Tensor& scores, const Tensor& offsets) {
  const Tensor starts = offsets.slice(0, 0, -1).repeat_interleave(offsets.diff());
  const Tensor sent = transfer(starts, scores.device());
  const Tensor by_score = scores.argsort(/*stable=*/true, 0, /*descending=*/true);
  const Tensor by_query = by_score.take(sent.take(by_score).argsort(/*stable=*/true, 0, /*descending=*/false));
  return by_query.argsort() - sent;
}

}  // namespace

/// Evaluation and prediction, for some queries at a time.
class RankingHead::Ranker {
 public:
  Ranker(const RankingHead& head, const Graph& graph, const Tensor& nodes, const Context& context)
      : head_(head), pools_(graph.attributes().pools), nodes_(nodes), ends_(context.wanted.cpu_rows()) {
    if (nodes.size(1) == 0) rows_ = vector_rows(graph);
    candidates_ = {
        first_candidate_in(graph), graph.num_nodes(), [this](int64_t first, int64_t end) {
          return head_.score_->keys(rows_.defined() ? vectors(at::arange(first, end)) : nodes_.slice(0, first, end));
        }};
    // Every tile takes the same memory.
    if (context.execution.is_rehearsal)
      candidates_.end = std::min(candidates_.end, candidates_.first + (nodes.is_cpu() ? 1 : 8) * rehearsed_keys);
    const auto [queries, places, counts] = at::unique_consecutive(context.targets.flatten(), false, true);
    queries_ = queries;
    offsets_ = at::constant_pad_nd(counts.cumsum(0), {1, 0});
  }
  Ranker(const Ranker&) = delete;  // `candidates_` points to it
  Ranker& operator=(const Ranker&) = delete;
  ~Ranker() = default;

  Tensor run() const {
    constexpr int64_t most_queries = 1 << 13;
    std::vector<Tensor> results;
    for (int64_t first = 0; first < queries_.numel(); first += most_queries) {
      const Tensor offsets = offsets_.slice(0, first, first + most_queries + 1);
      const Tensor own = pools_.at(attribute::queries).index_select(0, queries_.slice(0, first, first + most_queries));
      const auto asked = head_.score_->ask(vectors(ends_.select(1, 0).take(offsets.slice(0, 0, -1))),
                                           transfer(own.select(1, 0), nodes_.device()));
      const Queries queries{asked.queries, own.narrow(1, 1, 2), pools_.at(attribute::known)};
      results.push_back(head_.best_ > 0 ? best_of(queries, asked.offsets, offsets) : ranks_of(queries, offsets));
    }
    return at::cat(results);
  }

 private:
  static constexpr int64_t rehearsed_keys = 1 << 14;

  /// For int64 nodes on the CPU.
  Tensor vectors(const Tensor& nodes) const {
    if (rows_.defined()) return head_.input_->vectors(rows_.take(nodes).to(at::kLong), nodes_.device());
    return nodes_.index_select(0, transfer(nodes, nodes_.device()));
  }

  Tensor best_of(const Queries& queries, const Tensor& shifts, const Tensor& offsets) const {
    const auto [scores, numbers] = best_candidates(queries, candidates_, head_.best_);
    const Tensor rows = at::cat({scores + shifts, numbers.floor_divide(node_base).to(scores.scalar_type()),
                                 numbers.remainder(node_base).to(scores.scalar_type())},
                                1);
    return rows.index_select(0, transfer(at::repeat_interleave(offsets.diff()), rows.device()));
  }

  Tensor ranks_of(const Queries& queries, const Tensor& in_all) const {
    const Tensor offsets = in_all - in_all[0];
    const Tensor truths = ends_.select(1, 1).slice(0, in_all[0].item<int64_t>(), in_all[-1].item<int64_t>());
    const auto [scores, ranks] = rank_truths(queries, candidates_, offsets, head_.score_->keys(vectors(truths)));
    const Tensor counts = offsets.diff().repeat_interleave(offsets.diff()).to(ranks.scalar_type());
    return at::stack({ranks, ranks + truths_before(scores, offsets), transfer(counts, ranks.device())}, 1);
  }

  const RankingHead& head_;
  TensorMap pools_;
  Tensor nodes_;
  Tensor rows_;  // of the table, if the nodes' vectors are still to be fetched from it
  Tensor ends_;
  Candidates candidates_;
  Tensor queries_;
  Tensor offsets_;  // of their rows
};

RankingHead::RankingHead(const ModelOptions& options, const RankingShape& shape, int64_t width,
                         std::shared_ptr<IdInput> input)
    : score_(
          register_module("score", std::make_shared<ScoreFunction>(
                                       options.score.value_or(shape.has_triples ? LinkScore::complex : LinkScore::dot),
                                       shape.relations, width))),
      input_(std::move(input)),
      penalty_(options.penalty) {}

Tensor RankingHead::score_in_training(const Graph& graph, const Tensor& nodes, const Context& context) const {
  const Tensor& wanted = context.wanted.rows;
  const Tensor own = select_rows(nodes, wanted.flatten()).unflatten(0, wanted.sizes());
  const Tensor relations = transfer(context.targets.flatten(), nodes.device());
  const std::vector<Tensor> parts = own.split_with_sizes({1, wanted.size(1) - 1}, 1);
  const auto [queries, offsets] = score_->ask(parts[0].squeeze(1), relations);
  std::vector<Tensor> columns{(score_->keys(parts[1]) * queries.unsqueeze(1)).sum(2) + offsets};
  if (wanted.size(1) == 2) {
    const int64_t first = first_candidate_in(graph);
    const Tensor keys = score_->keys(first == 0 ? nodes : nodes.slice(0, first));
    columns.push_back(log_sum_exp_of_products(queries, keys).unsqueeze(1) + offsets);
  }
  if (penalty_ > 0) columns.push_back(penalty_ * score_->size_of(own.narrow(1, 0, 2), relations).unsqueeze(1));
  return columns.size() == 1 ? columns[0] : at::cat(columns, 1);
}

State RankingHead::forward(const Graph& graph, const State& state, Context& context) {
  // Rounded scores would tie.
  const c10::impl::ExcludeDispatchKeyGuard in_full(c10::autocast_dispatch_keyset);
  const Tensor nodes = widened(state.node);
  if (is_training()) return {.edge = score_in_training(graph, nodes, context)};
  const at::NoGradGuard no_gradients;
  return {.edge = Ranker(*this, graph, nodes, context).run()};
}

}  // namespace graphfit
