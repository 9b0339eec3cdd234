// The end of a swept pack's way forward. Its head reads only the rows that have a loss, a piece at a time.

#include "core/tensors.h"
#include "exec/sweep/swept_pack.h"
#include "graph/block.h"

namespace graphfit {

Outputs Sweep::SweptPack::score(size_t first_stage, const Pack& piece, const ChunkRows& rows) {
  Runner& runner = sweep_.runner_;
  const StoredState::Reading input = segments_.empty() ? StoredState::Reading() : segments_.back().output.read(rows);
  Context context = context_for(piece);
  State state = input.state();
  for (size_t stage = first_stage; stage < stages().size(); ++stage) {
    MergedSummary* summary = summary_for(stage);
    state =
        runner.run_stage(stage, piece.graph, state, context, index_, summary != nullptr ? summary->total() : Tensor());
  }
  const PassResult pass = runner.finish(piece, std::move(state), context, sweep_.mode_);
  input.add_gradients(sweep_.store_);
  LossSum& loss = result_.pass.loss;
  loss = {loss.sum.defined() ? loss.sum + pass.loss.sum : pass.loss.sum.to(at::kDouble),
          loss.weight + pass.loss.weight};
  return pass.outputs;
}

void Sweep::SweptPack::score_in_pieces() {
  const Pack& whole = pack();
  const bool is_rehearsal = sweep_.runner_.is_rehearsing();
  std::map<std::string, ActivationStore::Table> outputs;
  const auto score_piece = [&](const Tensor& nodes, Wanted wanted, const Rows& of_targets) {
    const Pack piece{rows_of(whole.graph, nodes), std::move(wanted), of_targets.of(whole.targets)};
    for (const auto& [name, own] :
         score(segments_.back().end, piece.to(sweep_.runner_.device()), {.targets = Rows(), .sources = Rows{nodes}})) {
      ActivationStore::Table& table =
          outputs.try_emplace(name, sweep_.store_, whole.targets.size(0), own).first->second;
      result_.pass.outputs[name] = table.values();
      table.write(of_targets.first, own);
      table.let_go({.first = of_targets.first, .count = own.size(0)});
    }
    if (sweep_.mode_ == Mode::evaluate && !whole.wanted.pairs)
      segments_.back().output.let_go({.targets = Rows(), .sources = Rows{nodes}});
  };

  if (segments_.back().output.has_only_graph())
    return score_piece(at::empty({0}, at::kLong), {}, {.count = whole.targets.size(0)});
  if (const std::optional<Graph>& pairs = whole.wanted.pairs) {
    const std::vector<TargetChunk> chunks = cut_into_chunks(*pairs, *source_.chunk_elements / 2, {});
    for (const auto& [first, end, edges] : is_rehearsal ? heaviest_chunks(chunks) : chunks) {
      if (edges == 0) continue;
      const Graph block = block_of(*pairs, first, end);
      score_piece(nodes_in_whole(block).indices, {.pairs = block}, block.storage().origin->edges);
    }
    return;
  }
  // A ranking reads all candidates, so the vectors of all nodes are one piece.
  if (whole.wanted.rows.defined() && whole.wanted.rows.dim() == 2)
    return score_piece(at::arange(whole.graph.num_nodes()), {whole.wanted.rows}, {.count = whole.targets.size(0)});
  const Rows wanted{whole.wanted.rows, 0, whole.graph.num_nodes()};
  const int64_t targets_each = whole.targets.size(0) / std::max<int64_t>(wanted.size(), 1);  // a forecast has several
  const int64_t most = std::min(*source_.chunk_elements / 8, source_.caps.max_nodes.value_or(INT64_MAX));
  for (int64_t first = 0; first < wanted.size() && (first == 0 || !is_rehearsal); first += most) {
    const int64_t count = std::min(most, wanted.size() - first);
    const Rows of_targets{.first = first * targets_each, .count = count * targets_each};
    if (!wanted.indices.defined()) {
      score_piece(at::arange(first, first + count), {}, of_targets);
      continue;
    }
    // A node may have been drawn twice.
    const auto [nodes, places] =
        at::_unique(wanted.indices.narrow(0, first, count), /*sorted=*/true, /*return_inverse=*/true);
    score_piece(nodes, {places}, of_targets);
  }
}

}  // namespace graphfit
