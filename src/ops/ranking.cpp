#include "ops/ranking.h"

#include "core/tensors.h"
#include "core/threads.h"
#include "kernels/cpu/select.h"
#include "ops/device_switch.h"

namespace graphfit {
namespace {

/// Enough to keep a GPU busy. Each slice holds results of its own, so it must have enough keys to pay for them.
int64_t count_slices(int64_t queries, int64_t keys, int64_t results) {
  constexpr int64_t busy_threads = 1 << 16;
  constexpr int64_t least_keys = 128;
  return std::clamp<int64_t>(std::min(busy_threads / queries / (results / 16 + 1), keys / least_keys), 1, 256);
}

/// The kernel's arguments, and the tensors that they point into.
class Selection {
 public:
  /// Each slice of a query takes `results` numbers.
  Selection(const Queries& queries, const Candidates& candidates, int64_t results)
      : device_(queries.vectors.device()),
        is_vectorised_(device_.is_cpu() && queries.vectors.scalar_type() == at::kFloat),
        vectors_((is_vectorised_ ? queries.vectors : queries.vectors.t()).contiguous()) {
    // Only the stretch that these queries use goes to a GPU.
    const auto [first, end] = std::ranges::minmax(to_vector<int64_t>(queries.known_spans));
    known_ = transfer(queries.known.slice(0, first, end), device_);
    spans_ = transfer((queries.known_spans - first).contiguous(), device_);
    const int64_t count = queries.vectors.size(0);
    args = {.types = types_of(vectors_),
            .queries = vectors_.const_data_ptr(),
            .query_count = count,
            .width = queries.vectors.size(1),
            .slices = device_.is_cpu() ? 1 : count_slices(count, candidates.end - candidates.first, results),
            .known_spans = spans_.const_data_ptr<int64_t>(),
            .known = known_.const_data_ptr<int32_t>(),
            .known_count = known_.numel()};
  }

  void run(const Tensor& keys, int64_t first) {
    const Tensor rows = keys.contiguous();
    args.keys = rows.const_data_ptr();
    args.key_count = rows.size(0);
    args.first_key = first;
    if (!device_.is_cpu()) return launch_on_gpu(args, device_);
    // Enough to pay for the transposed copy that each task makes of the keys, unless a thread would stay idle.
    const int64_t tasks =
        std::min(args.query_count / 24 + 1, (args.query_count / 768 / op_threads() + 1) * op_threads());
    share_tasks(tasks, [&](int64_t task) {
      const int64_t begin = args.query_count * task / tasks;
      const int64_t end = args.query_count * (task + 1) / tasks;
      if (is_vectorised_) return kernels::cpu::run(args, begin, end);
      for (int64_t query = begin; query < end; ++query) args.run<double, int32_t>(query);
    });
  }

  void run(const Candidates& candidates) {
    const int64_t tile = std::max<int64_t>((1 << (device_.is_cpu() ? 18 : 21)) / args.width / 256, 1) * 256;
    for (int64_t first = candidates.first; first < candidates.end; first += tile)
      run(candidates.keys(first, std::min(first + tile, candidates.end)), first);
  }

  kernels::Select args;

 private:
  at::Device device_;
  bool is_vectorised_;
  Tensor vectors_;
  Tensor known_;
  Tensor spans_;
};

}  // namespace

BestCandidates best_candidates(const Queries& queries, const Candidates& candidates, int64_t k) {
  Selection selection(queries, candidates, k);
  kernels::Select& args = selection.args;
  Tensor scores = at::full({args.slices, args.query_count, k}, -INFINITY, queries.vectors.options());
  Tensor numbers = at::full(scores.sizes(), -1, scores.options().dtype(at::kLong));
  args.k = k;
  args.best_scores = scores.data_ptr();
  args.best = numbers.data_ptr<int64_t>();
  selection.run(candidates);
  if (args.slices == 1) return {scores[0], numbers[0]};

  const auto [rising, order] = numbers.transpose(0, 1).flatten(1).sort(/*stable=*/true, 1, /*descending=*/false);
  const auto [falling, places] =
      scores.transpose(0, 1).flatten(1).gather(1, order).sort(/*stable=*/true, 1, /*descending=*/true);
  return {falling.narrow(1, 0, k), rising.gather(1, places.narrow(1, 0, k))};
}

TruthRanks rank_truths(const Queries& queries, const Candidates& candidates, const Tensor& offsets,
                       const Tensor& truths) {
  Selection selection(queries, candidates, truths.size(0) / queries.vectors.size(0));
  kernels::Select& args = selection.args;
  const Tensor sent = transfer(offsets, truths.device());
  const Tensor scores = at::empty({truths.size(0)}, truths.options());
  const Tensor rivals = at::zeros({args.slices, truths.size(0)}, truths.options().dtype(at::kLong));
  args.truth_offsets = sent.const_data_ptr<int64_t>();
  args.truth_count = truths.size(0);
  args.truth_scores = scores.data_ptr();
  args.rivals = rivals.data_ptr<int64_t>();
  args.scores_truths = true;
  selection.run(truths, 0);
  args.scores_truths = false;
  selection.run(candidates);
  return {scores, rivals.sum(0).to(scores.scalar_type()).div_(2).add_(1).masked_fill_(scores.isnan(), NAN)};
}

}  // namespace graphfit
