#include "nn/sequences/encoder_pass.h"

#include <c10/util/ScopeExit.h>

#include <cstring>
#include <set>

#include "core/fail.h"
#include "core/generator_guard.h"
#include "core/tensors.h"
#include "graph/on_gpu.h"
#include "graphfit/core/progress.h"
#include "io/mapped_file.h"
#include "nn/bfloat16.h"
#include "nn/pretrained/frozen_weights.h"

namespace graphfit {
namespace {

/// As many sequences from the front as stay within `most_tokens`, but at least one, and none that is empty.
std::span<const SequenceRow> first_chunk(std::span<const SequenceRow> sequences, int64_t most_tokens) {
  size_t count = 0;
  for (int64_t tokens = 0; count < sequences.size() && sequences[count].length > 0; ++count) {
    if (tokens += sequences[count].length; tokens > most_tokens && count > 0) break;
  }
  return sequences.first(count);
}

int64_t tokens_in(std::span<const SequenceRow> sequences) {
  int64_t tokens = 0;
  for (const SequenceRow& sequence : sequences) tokens += sequence.length;
  return tokens;
}

}  // namespace

EncoderStage::Pass::Pass(EncoderStage& stage, const Graph& graph, const Context& context, at::TensorOptions options)
    : stage_(stage),
      context_{.seed = context.seed,
               .step = context.step,
               .execution = {.chunking = context.execution.chunking, .is_rehearsal = context.execution.is_rehearsal}},
      options_(options),
      rounds_(Bfloat16Products::is_on(options.device().type()) && !stage.is_frozen()),
      rounding_(RoundingScope::current()) {
  const Graph on_cpu = graph.to(at::kCPU);
  const Tensor spans = on_cpu.attribute(Level::node, stage.column_);
  const auto pool = on_cpu.attributes().pools.find(stage.column_);
  if (!spans.defined() || pool == on_cpu.attributes().pools.end())
    fail("the model needs the node attribute and the pool \"{}\", but the graph lacks them.", stage.column_);
  pool_ = pool->second.contiguous();
  sequences_ = by_falling_length(spans, on_cpu.keys(Level::node));
  for (Chunk rest = sequences_; !rest.empty() && rest[0].length > 0; rest = rest.subspan(chunks_.back().size()))
    chunks_.push_back(first_chunk(rest, context.execution.chunking.tokens));
}

// A token costs a + b * length + c / length, which is highest at one end of any range of lengths. So a chunk cannot
// set the peak if it lies between two that have as many tokens.
std::vector<EncoderStage::Pass::Chunk> EncoderStage::Pass::chunks_to_run() const {
  if (!context_.execution.is_rehearsal) return chunks_;
  std::vector<Chunk> chosen;
  const auto choose_from = [&](auto chunk, const auto& end) {
    for (int64_t most = 0; chunk != end; ++chunk) {
      if (tokens_in(*chunk) <= most) continue;
      most = tokens_in(*chunk);
      const auto is_alike = [&](Chunk other) {
        return std::ranges::equal(other, *chunk, {}, &SequenceRow::length, &SequenceRow::length);
      };
      if (std::ranges::none_of(chosen, is_alike)) chosen.push_back(*chunk);
    }
  };
  choose_from(chunks_.begin(), chunks_.end());
  choose_from(chunks_.rbegin(), chunks_.rend());
  return chosen;
}

Tensor EncoderStage::Pass::encode_keeping() {
  // Backward starts with what was encoded last. That is then a full chunk, which keeps the peak linear in the tokens.
  std::vector<Tensor> pieces(chunks_.size());
  auto empty = std::ssize(sequences_);
  for (size_t i = chunks_.size(); i-- > 0;) {
    pieces[i] = encode(chunks_[i]);
    empty -= std::ssize(chunks_[i]);
  }
  pieces.push_back(at::zeros({empty, stage_.width_}, options_));
  return at::cat(pieces).index_select(0, rows_of(sequences_).argsort());
}

Tensor EncoderStage::Pass::encode_forgetting() {
  const at::NoGradGuard no_gradients;
  Tensor result = at::zeros({std::ssize(sequences_), stage_.width_}, options_);
  for (const Chunk chunk : chunks_to_run()) result.index_copy_(0, rows_of(chunk), encode(chunk));
  return result;
}

void EncoderStage::Pass::encode_backward(const Tensor& gradient) {
  const at::AutoGradMode with_gradients(true);
  for (const Chunk chunk : chunks_to_run()) retrace(chunk, gradient.index_select(0, rows_of(chunk)));
}

void EncoderStage::Pass::fill(EmbeddingCache& cache) {
  std::vector<SequenceRow> missing;
  std::vector<Digest> digests;
  std::set<Digest> seen;
  for (const SequenceRow& sequence : sequences_) {
    const Digest digest = Digest().with(bytes_of_tokens(sequence));
    if (sequence.length == 0 || cache.find(digest) != nullptr || !seen.insert(digest).second) continue;
    missing.push_back(sequence);
    digests.push_back(digest);
  }
  const std::string work = fmt::format("encoding {} texts", missing.size());
  const int64_t total = tokens_in(missing);
  // On the CPU, a chunk whose activations stay in the cache is the fastest.
  int64_t most_tokens =
      std::min<int64_t>(context_.execution.chunking.tokens, options_.device().is_cpu() ? 1536 : INT64_MAX);
  const auto drops_weights = c10::make_scope_exit([&] { drop_frozen_weights(stage_); });
  if (total > most_tokens) keep_frozen_weights(stage_, options_, INT64_MAX);
  for (int64_t first = 0, done = 0; first < std::ssize(missing);) {
    report_progress(work, done, total);
    const Chunk chunk = first_chunk(std::span(missing).subspan(first), most_tokens);
    try {
      cache.add(std::span(digests).subspan(first, chunk.size()), encode(chunk).to(at::kCPU, at::kFloat).contiguous());
      first += std::ssize(chunk);
      done += tokens_in(chunk);
    } catch (const c10::OutOfMemoryError&) {
      if (drop_frozen_weights(stage_)) continue;
      if (chunk.size() == 1) throw;
      most_tokens = tokens_in(chunk) / 2;
    }
  }
  if (total > 0) report_progress(work, total, total);
}

Tensor EncoderStage::Pass::look_up(EmbeddingCache& cache) {
  // The budget must have room for the longest text, whatever the cache holds today.
  if (context_.execution.is_rehearsal && !chunks_.empty()) encode(chunks_[0].first(1));
  Tensor result = at::empty({std::ssize(sequences_), stage_.width_}, at::kFloat);
  float* out = result.data_ptr<float>();
  for (const SequenceRow& sequence : sequences_) {
    if (sequence.length == 0 || context_.execution.is_rehearsal) {
      std::fill_n(out + sequence.row * stage_.width_, stage_.width_, 0.0F);
      continue;
    }
    const float* vector = cache.find(Digest().with(bytes_of_tokens(sequence)));
    if (vector == nullptr) {
      result.reset();
      fill(cache);
      return look_up(cache);
    }
    std::copy_n(vector, stage_.width_, out + sequence.row * stage_.width_);
  }
  return transfer(result, options_.device()).to(options_.dtype());
}

std::string_view EncoderStage::Pass::bytes_of_tokens(const SequenceRow& sequence) const {
  if (sequence.start < 0 || sequence.start + sequence.length > pool_.size(0))
    fail("the sequence of node {} lies outside its pool of {} tokens.", sequence.row, pool_.size(0));
  const int64_t token_bytes = pool_.element_size() * (pool_.dim() > 1 ? pool_.size(1) : 1);
  return bytes_of(pool_).substr(sequence.start * token_bytes, sequence.length * token_bytes);
}

Tensor EncoderStage::Pass::rows_of(Chunk chunk) const { return transfer(sequence_rows(chunk), options_.device()); }

std::pair<Graph, State> EncoderStage::Pass::start(Chunk chunk) {
  Graph tokens = token_graph(chunk);
  at::DimVector shape(pool_.sizes());
  shape[0] = tokens.num_nodes();
  Tensor values = at::empty(shape, pool_.options());
  auto* out = static_cast<char*>(values.data_ptr());
  for (const SequenceRow& sequence : chunk) out = std::ranges::copy(bytes_of_tokens(sequence), out).out;
  if (stage_.is_training() && stage_.word_dropout_ > 0) {
    const RandomKey key = context_.key(stage_);
    const auto keys = elements<const int64_t>(tokens.keys(Level::node));
    const auto ids = elements<int32_t>(values);
    for (size_t i = 0; i < ids.size(); ++i) {
      if (RandomStream(key.with(keys[i])).uniform() < stage_.word_dropout_) ids[i] = token::unknown;
    }
  }
  values = values.to(values.is_floating_point() ? options_.dtype().toScalarType() : at::kLong);
  Parcel parcel(options_.device());
  tokens = ship(tokens.with_attributes({.node = {{token_values, values}}}), parcel);
  parcel.deliver();
  const at::NoGradGuard no_gradients;
  return {tokens, run(chunk, tokens, {.node = tokens.attribute(Level::node, token_values)}, 0, first_learning())};
}

State EncoderStage::Pass::run(Chunk chunk, const Graph& tokens, State state, size_t first, size_t end) {
  const Bfloat16Products rounds(options_.device().type(), rounds_);
  const RoundingScope rounding(rounding_);
  std::optional<GeneratorGuard> pinned;
  if (stage_.is_training() && context_.execution.chunking.recompute != Recompute::none)
    pinned.emplace(options_.device());
  for (size_t i = first; i < end; ++i) {
    std::optional<GeneratorGuard> watched;
    if (pinned) {
      pinned->reseed(context_.key(*links()[i]).with(chunk[0].key).bits());
      watched.emplace(options_.device());
    }
    state = links()[i]->forward(tokens, state, context_);
    has_drawn_ |= watched && watched->has_moved();
  }
  if (end < links().size()) return state;
  if (!state.graph.defined() || state.graph.sizes() != at::IntArrayRef{std::ssize(chunk), stage_.width_})
    fail<Error>("{} must leave State::graph with a row of {} for each sequence.", stage_.path(), stage_.width_);
  return {.graph = state.graph.to(options_.dtype())};
}

Tensor EncoderStage::Pass::encode(Chunk chunk) {
  auto [tokens, state] = start(chunk);
  return run(chunk, tokens, std::move(state), first_learning(), links().size()).graph;
}

void EncoderStage::Pass::retrace(Chunk chunk, Tensor gradient) {
  auto [tokens, state] = start(chunk);
  std::vector<std::pair<size_t, Tensor>> checkpoints{{first_learning(), state.node}};  // a link, and its input
  if (context_.execution.chunking.recompute == Recompute::layers) {
    const at::NoGradGuard no_gradients;
    for (size_t i = first_learning() + 1; i < links().size(); ++i) {
      state = run(chunk, tokens, std::move(state), i - 1, i);
      if (holds_only_nodes(state) && state.node.is_floating_point()) checkpoints.emplace_back(i, state.node);
    }
  }
  state = {};
  for (size_t end = links().size(); !checkpoints.empty() && gradient.defined(); checkpoints.pop_back()) {
    const size_t first = checkpoints.back().first;
    const Tensor input = checkpoints.back().second.detach().requires_grad_(first > first_learning());
    const State output = run(chunk, tokens, {.node = input}, first, end);
    const Tensor& result = end == links().size() ? output.graph : output.node;
    if (result.requires_grad()) result.backward(gradient);
    gradient = input.grad();
    end = first;
  }
}

}  // namespace graphfit
