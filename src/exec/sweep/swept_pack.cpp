#include "exec/sweep/swept_pack.h"

#include <torch/csrc/autograd/autograd.h>

#include "core/fail.h"
#include "core/tensors.h"
#include "graph/block.h"
#include "graph/on_gpu.h"
#include "graph/sparse_rows.h"
#include "graph/storage.h"
#include "graphfit/nn/norms.h"
#include "memory/device_memory.h"
#include "nn/pieces.h"
#include "ops/column_summary.h"
#include "ops/device_switch.h"

namespace graphfit {

namespace {

/// A layer that was written for whole graphs alone must not stop a job that needs no streaming.
State checked_on_block(const Stage& stage, const Graph& block, const std::function<State()>& run) {
  std::string fault;
  try {
    State output = run();
    if (output.node.defined() && output.node.size(0) == block.num_targets()) return output;
    fault = "it gives no row for each target";
  } catch (const c10::Error& error) {
    if (is_out_of_memory(error)) throw;
    fault = error.what_without_backtrace();
  } catch (const InputError& error) {
    fault = error.what();
  }
  throw CannotStream(fmt::format("{} fails on a block, which has more sources than targets ({}); see target_rows",
                                 stage.path(), fault));
}

}  // namespace

Sweep::SweptPack::SweptPack(Sweep& sweep, SweptSource source, size_t index)
    : sweep_(sweep), source_(std::move(source)), index_(index) {
  const Model& model = sweep.runner_.model();
  if (const std::string reason = streams() ? why_cannot_stream(model) : ""; !reason.empty()) throw CannotStream(reason);
  for (size_t first = 0, stage = 1; stage <= first_head_stage(model); ++stage) {
    const bool is_end = stage == first_head_stage(model);
    const bool hops = !is_end && stages()[stage]->reach() == Reach::one_hop;
    if (is_end ? streams() : (streams() && hops) || summary_for(stage) != nullptr)
      segments_.push_back({std::exchange(first, stage), stage});
  }
}

MergedSummary* Sweep::SweptPack::summary_for(size_t stage) {
  Summarized* own = stage < stages().size() ? summarized(stages()[stage]) : nullptr;
  if (own == nullptr) return nullptr;
  if (takes_step_statistics(stage)) return &sweep_.of_step_.at(stage);
  const bool takes_graph_statistics = streams() && stages()[stage]->reach() == Reach::whole_graph;
  return takes_graph_statistics ? &of_graph_.try_emplace(stage, *own).first->second : nullptr;
}

const Pack& Sweep::SweptPack::pack() {
  if (pack_) return *pack_;
  pack_ = sweep_.store_.take(kept_pack_);
  if (!pack_) pack_ = streams() ? source_.fetch() : source_.fetch_to_device();
  sent_ahead_.reset();
  if (!chunks_.empty()) return *pack_;
  chunks_ =
      streams() ? cut_into_chunks(pack_->graph, *source_.chunk_elements, source_.caps) : std::vector<TargetChunk>(1);
  if (sweep_.runner_.is_rehearsing()) chunks_ = heaviest_chunks(chunks_);
  if (!streams()) result_.largest = nodes_and_edges(*pack_);
  return *pack_;
}

void Sweep::SweptPack::send_ahead(bool is_backward) {
  if (streams() || sweep_.store_.lendable_bytes() == 0) return;
  if (kept_pack_.expired()) sent_ahead_ = sweep_.store_.borrow(source_.send_ahead(sweep_.store_.lendable_bytes()));
  if (done_ == 0) return;
  if (!is_backward) return segments_[done_ - 1].output.read_ahead({});
  if (done_ > 1) segments_[done_ - 2].output.read_ahead({});
  segments_[done_ - 1].output.read_gradients_ahead({});
}

void Sweep::SweptPack::put_down() {
  passing_whole_.reset();
  if (!pack_ || (streams() && sweep_.runner_.device().is_cuda())) return;  // the host's memory is not short
  if (sweep_.runner_.device().is_cuda()) {
    std::vector<Graph> graphs = pack_->wanted.hops;
    graphs.push_back(pack_->graph);
    if (pack_->wanted.pairs) graphs.push_back(*pack_->wanted.pairs);
    kept_pack_ =
        sweep_.store_.keep(*pack_, bytes_on_gpu(graphs) + static_cast<int64_t>(pack_->targets.storage().nbytes()));
  }
  pack_.reset();
}

Context Sweep::SweptPack::context_for(const Pack& pack) const {
  Context context = sweep_.runner_.context_for(pack, sweep_.step_);
  if (streams()) context.execution.chunking = leanest_within(context.execution.chunking);
  return context;
}

std::optional<SourceTable> Sweep::SweptPack::source_table(size_t segment) {
  const Runner& runner = sweep_.runner_;
  if (segment == 0 || !hops(segment) || !runner.device().is_cpu() ||
      !runner.shortcuts().takes_source_table(segments_[segment].first))
    return std::nullopt;
  if (!passing_whole_) passing_whole_ = pack().graph.with_attributes(pack().graph.attributes());
  std::optional<SourceTable> table = segments_[segment - 1].output.source_table(*passing_whole_, sweep_.store_);
  // It takes a few numbers for each node of the whole graph, which must be less than the copy of a block's sources.
  constexpr int64_t numbers_for_each_node = 8;
  const bool pays =
      table && *source_.chunk_elements >= numbers_for_each_node * pack().graph.num_nodes() / table->values.size(1);
  return pays ? table : std::nullopt;
}

Graph Sweep::SweptPack::block_on_cpu(size_t chunk) {
  Runner& runner = sweep_.runner_;
  return runner.device().is_cpu() || runner.is_rehearsing()
             ? block_of(pack().graph, chunks_[chunk].first, chunks_[chunk].end)
             : runner.blocks().block(pack().graph, chunks_[chunk]);
}

ChunkRows Sweep::SweptPack::rows_of_chunk(size_t chunk, std::optional<Rows> sources) {
  const Graph& whole = pack().graph;
  const auto [first, end, edges] = chunks_[chunk];
  return {Rows{.first = first, .count = end - first},
          {.first = index_at(whole.incoming().offsets, first), .count = edges},
          std::move(sources),
          whole.num_nodes(),
          whole.num_edges(),
          chunk == 0};
}

void Sweep::SweptPack::read_ahead(size_t segment, size_t chunk, bool with_gradients) {
  if (chunk + 1 >= chunks_.size() || sweep_.store_.lendable_bytes() == 0) return;
  if (segments_[segment].output.has_only_graph() || (hops(segment) && pack().graph.storage().is_mapped)) return;
  const ChunkRows next =
      rows_of_chunk(chunk + 1, hops(segment) ? std::optional(nodes_in_whole(block_on_cpu(chunk + 1))) : std::nullopt);
  if (segment > 0) segments_[segment - 1].output.read_ahead(next);
  if (with_gradients) segments_[segment].output.read_gradients_ahead(next);
}

void Sweep::SweptPack::keep_pieces(size_t chunk, const Ran& ran) {
  if (!streams() || sweep_.runner_.device().is_cpu()) return;
  if (ran.block) kept_blocks_[chunk] = sweep_.store_.keep(*ran.block, bytes_on_gpu({*ran.block}));
  kept_rows_[chunk] = sweep_.store_.keep(ran.graph, bytes_on_gpu({ran.graph}));
}

Sweep::SweptPack::Ran Sweep::SweptPack::run_chunk(size_t segment, size_t chunk, bool is_backward) {
  Runner& runner = sweep_.runner_;
  enter_moving();
  const Graph& whole = pack().graph;
  const Segment& own = segments_[segment];
  Ran ran{{}, {.is_first = chunk == 0}, whole, {}, {}, context_for(pack())};
  std::optional<SourceTable> table = source_table(segment);
  if (table && sweep_.mode_ == Mode::train) {
    std::unique_ptr<ActivationStore::Table>& sums = segments_[segment].sums;
    if (!sums) sums = std::make_unique<ActivationStore::Table>(sweep_.store_, whole.num_nodes(), table->values);
    table->sums = sums->values();
    table->has_sums = is_backward;
  }
  if (streams()) {
    Parcel parcel(runner.device());
    const std::optional<Graph> rows = sweep_.store_.take(kept_rows_[chunk]);
    ran.graph = rows ? *rows : ship(rows_of(whole, chunks_[chunk].first, chunks_[chunk].end), parcel);
    if (hops(segment) && !table) {
      ran.block = sweep_.store_.take(kept_blocks_[chunk]);
      if (!ran.block) ran.block = ship(block_on_cpu(chunk), parcel);
    }
    parcel.deliver();
    ran.rows = rows_of_chunk(chunk, ran.block ? std::optional(nodes_in_whole(*ran.block)) : std::nullopt);
    result_.largest.nodes = std::max(result_.largest.nodes, ran.block.value_or(ran.graph).num_nodes());
    result_.largest.edges = std::max(result_.largest.edges, chunks_[chunk].edges);
  }
  const Graph first_graph = table ? with_source_table(ran.graph, *table) : ran.block.value_or(ran.graph);
  if (segment > 0) ran.input = segments_[segment - 1].output.read(ran.rows);
  read_ahead(segment, chunk, is_backward);
  MergedSummary* summary = summary_for(own.first);
  const uint64_t piece = RandomKey(index_).with(chunk).bits();
  const auto run_first = [&] {
    return runner.run_stage(own.first, first_graph, ran.input.state(), ran.context, piece,
                            summary != nullptr ? summary->total() : Tensor());
  };
  ran.output = ran.rows.sources ? checked_on_block(*stages()[own.first], first_graph, run_first) : run_first();
  for (size_t stage = own.first + 1; stage < own.end; ++stage)
    ran.output = runner.run_stage(stage, ran.graph, ran.output, ran.context, piece);
  // Its gradient comes in shares, from chunks and from statistics, and bfloat16 would lose the small ones.
  ran.output.node = widened(ran.output.node);
  return ran;
}

Tensor Sweep::SweptPack::summarize(Segment& segment, const Ran& ran) {
  Summarized& stage = *summarized(stages()[segment.end]);
  if (ran.context.wanted.hops.empty()) return stage.summarize(ran.graph, ran.output);
  const Graph& graph = graph_of_stage(sweep_.runner_.model(), segment.end, ran.graph, ran.context);
  if (!segment.claimed_rows.defined())
    segment.claimed_rows =
        transfer(summary_for(segment.end)->claim_rows(graph.to(at::kCPU).keys(Level::node)), graph.device());
  return stage.summarize(graph, {.node = ran.output.node.index_select(0, segment.claimed_rows)});
}

void Sweep::SweptPack::forward_segment(size_t index) {
  Segment& segment = segments_[index];
  pack();
  for (size_t chunk = 0; chunk < chunks_.size() && !segment.output.has_only_graph(); ++chunk) {
    // The first chunk has its graph built, to learn which outputs will need a gradient.
    const at::AutoGradMode with_gradients(sweep_.mode_ == Mode::train && chunk == 0);
    const Ran ran = run_chunk(index, chunk, /*is_backward=*/false);
    const at::NoGradGuard no_gradients;
    enter_moving();
    const Tensor features = streams() && index == 0 && !is_sparse(pack().graph, attribute::numeric)
                                ? pack().graph.attribute(Level::node, attribute::numeric)
                                : Tensor();
    const bool is_features =
        features.defined() && ran.output.node.is_same(ran.graph.attribute(Level::node, attribute::numeric));
    segment.output.write(sweep_.store_, ran.rows, ran.output, ran.input,
                         is_features && source_.is_lasting ? features : Tensor());
    // In evaluation, the last rows are read once more, in their order.
    if (sweep_.mode_ == Mode::evaluate && streams() && index + 1 == segments_.size())
      segment.output.let_go({ran.rows.targets});
    if (MergedSummary* summary = summary_for(segment.end))
      segment.summary_numbers.push_back(summary->add(summarize(segment, ran)));
    keep_pieces(chunk, ran);
  }
}

void Sweep::SweptPack::backward_segment(size_t index) {
  Segment& segment = segments_[index];
  pack();
  for (size_t chunk = 0; chunk < (segment.output.has_only_graph() ? 1 : chunks_.size()); ++chunk) {
    Ran ran = run_chunk(index, chunk, /*is_backward=*/true);
    std::vector<Tensor> outputs;
    std::vector<Tensor> gradients;
    segment.output.read_gradients(ran.rows, ran.output, outputs, gradients);
    if (MergedSummary* summary = summary_for(segment.end); summary != nullptr && ran.output.node.requires_grad()) {
      if (const Tensor gradient = summary->gradient(segment.summary_numbers[chunk]); gradient.defined()) {
        const Tensor& rows = ran.output.node;
        const bool takes_one_pass = rows.is_cpu() && exactly<BatchNorm>(*stages()[segment.end]) != nullptr &&
                                    ran.context.wanted.hops.empty() && !outputs.empty() && outputs[0].is_same(rows);
        if (takes_one_pass) {
          gradients[0] = with_summary_gradient(rows, gradients[0], summary->total(), gradient);
        } else {
          outputs.push_back(summarize(segment, ran));
          gradients.push_back(gradient);
        }
      }
    }
    ran.output = {};
    if (!outputs.empty()) {
      sweep_.runner_.backward(
          ran.context, [&] { torch::autograd::backward(std::exchange(outputs, {}), std::exchange(gradients, {})); });
      enter_moving();
      ran.input.add_gradients(sweep_.store_);
    }
    keep_pieces(chunk, ran);
  }
  segment.output = {};
  segment.sums.reset();
}

void Sweep::SweptPack::forward_leg() {
  while (done_ < segments_.size()) {
    forward_segment(done_++);
    if (sweep_.mode_ != Mode::train && done_ > 1) segments_[done_ - 2].output = {};
    if (takes_step_statistics(segments_[done_ - 1].end)) return;
  }
  if (streams()) {
    score_in_pieces();
  } else {
    result_.pass.outputs = score(segments_.empty() ? 0 : segments_.back().end, pack(), {});
  }
  if (sweep_.mode_ != Mode::train) return;
  while (done_ > 0 && !takes_step_statistics(segments_[done_ - 1].end)) backward_segment(--done_);
}

void Sweep::SweptPack::backward_leg() {
  if (done_ > 0) backward_segment(--done_);
  while (done_ > 0 && !takes_step_statistics(segments_[done_ - 1].end)) backward_segment(--done_);
}

}  // namespace graphfit
