#include "nn/sequences/encoder_stage.h"

#include <cstring>

#include "core/fail.h"
#include "core/generator_guard.h"
#include "core/tensors.h"
#include "nn/bfloat16.h"

namespace graphfit {
namespace {

/// Cuts where the next sequence would pass `most_tokens`, and leaves out the empty ones.
std::vector<std::span<const SequenceRow>> cut_into_chunks(std::span<const SequenceRow> sequences, int64_t most_tokens) {
  std::vector<std::span<const SequenceRow>> chunks;
  while (!sequences.empty() && sequences[0].length > 0) {
    size_t count = 1;
    for (int64_t tokens = sequences[0].length; count < sequences.size() && sequences[count].length > 0; ++count) {
      if (tokens += sequences[count].length; tokens > most_tokens) break;
    }
    chunks.push_back(sequences.first(count));
    sequences = sequences.subspan(count);
  }
  return chunks;
}

/// The tokens of the sequences, one after another.
Tensor copy_tokens(const Tensor& pool, std::span<const SequenceRow> sequences, int64_t tokens) {
  at::DimVector shape(pool.sizes());
  shape[0] = tokens;
  Tensor copy = at::empty(shape, pool.options());
  const size_t token_bytes = copy.nbytes() / tokens;
  auto* out = static_cast<std::byte*>(copy.data_ptr());
  for (const SequenceRow& sequence : sequences) {
    if (sequence.start < 0 || sequence.start + sequence.length > pool.size(0))
      fail("the sequence of node {} lies outside its pool of {} tokens.", sequence.row, pool.size(0));
    std::memcpy(out, static_cast<const std::byte*>(pool.const_data_ptr()) + sequence.start * token_bytes,
                sequence.length * token_bytes);
    out += sequence.length * token_bytes;
  }
  return copy;
}

}  // namespace

class EncoderStage::Pass {
 public:
  Pass(EncoderStage& stage, const Graph& graph, const Context& context, at::TensorOptions options)
      : stage_(stage), context_{context.seed, context.step}, chunking_(context.chunking), options_(options) {
    const Graph on_cpu = graph.to(at::kCPU);
    const Tensor spans = on_cpu.attribute(Level::node, stage.column_);
    const auto pool = on_cpu.attributes().pools.find(stage.column_);
    if (!spans.defined() || pool == on_cpu.attributes().pools.end())
      fail("the model needs the node attribute and the pool \"{}\", but the graph lacks them.", stage.column_);
    pool_ = pool->second.contiguous();
    sequences_ = by_falling_length(spans, on_cpu.keys(Level::node));
    chunks_ = cut_into_chunks(sequences_, chunking_.tokens);
  }

  /// [nodes, width], with the graph that backward needs.
  Tensor encode_keeping() {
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

  /// The same with no graph, so that only one chunk is ever in memory.
  Tensor encode_forgetting() {
    const at::NoGradGuard no_gradients;
    Tensor result = at::zeros({std::ssize(sequences_), stage_.width_}, options_);
    for (const auto& chunk : chunks_) result.index_copy_(0, rows_of(chunk), encode(chunk));
    return result;
  }

  /// Adds to the parameters' gradients what follows from the gradient of that result.
  void encode_backward(const Tensor& gradient) {
    const at::AutoGradMode with_gradients(true);
    for (const auto& chunk : chunks_) retrace(chunk, gradient.index_select(0, rows_of(chunk)));
  }

  /// From now on, an outside encoder that draws from LibTorch's generator gets the same numbers each time a link runs.
  void pin_generator() { generator_.emplace(options_.device()); }

 private:
  using Chunk = std::span<const SequenceRow>;

  Tensor rows_of(Chunk chunk) const { return transfer(sequence_rows(chunk), options_.device()); }

  std::pair<Graph, State> start(Chunk chunk) const {
    const Graph tokens = token_graph(chunk);
    Tensor values = copy_tokens(pool_, chunk, tokens.num_nodes());
    if (stage_.is_training() && stage_.word_dropout_ > 0) {
      const RandomKey key = context_.key(stage_);
      const auto keys = elements<const int64_t>(tokens.keys(Level::node));
      const auto ids = elements<int32_t>(values);
      for (size_t i = 0; i < ids.size(); ++i) {
        if (RandomStream(key.with(keys[i])).uniform() < stage_.word_dropout_) ids[i] = token::unknown;
      }
    }
    values = values.to(values.is_floating_point() ? options_.dtype().toScalarType() : at::kLong);
    return {tokens.to(options_.device()), {.node = transfer(values, options_.device())}};
  }

  /// Runs the links from `first` to before `end`.
  State run(Chunk chunk, const Graph& tokens, State state, size_t first, size_t end) {
    const Bfloat16Products rounds(options_.device().type(), rounds_);
    for (size_t i = first; i < end; ++i) {
      if (generator_) generator_->reseed(context_.key(*links()[i]).with(chunk[0].key).bits());
      state = links()[i]->forward(tokens, state, context_);
    }
    if (end < links().size()) return state;
    if (!state.graph.defined() || state.graph.sizes() != at::IntArrayRef{std::ssize(chunk), stage_.width_})
      fail<Error>("{} must leave State::graph with a row of {} for each sequence.", stage_.path(), stage_.width_);
    return {.graph = state.graph.to(options_.dtype())};
  }

  Tensor encode(Chunk chunk) {
    auto [tokens, state] = start(chunk);
    return run(chunk, tokens, std::move(state), 0, links().size()).graph;
  }

  void retrace(Chunk chunk, Tensor gradient) {
    auto [tokens, state] = start(chunk);
    std::vector<std::pair<size_t, Tensor>> checkpoints{{0, state.node}};  // a link, and its input
    if (chunking_.recompute == Recompute::layers) {
      const at::NoGradGuard no_gradients;
      for (size_t i = 1; i < links().size(); ++i) {
        state = run(chunk, tokens, std::move(state), i - 1, i);
        const bool is_whole =
            state.kept.empty() && !state.edge.defined() && !state.graph.defined() && !state.initial.defined();
        if (is_whole && state.node.is_floating_point()) checkpoints.emplace_back(i, state.node);
      }
    }
    state = {};
    for (size_t end = links().size(); !checkpoints.empty() && gradient.defined(); checkpoints.pop_back()) {
      const size_t first = checkpoints.back().first;
      const Tensor input = checkpoints.back().second.detach().requires_grad_(first > 0);
      const State output = run(chunk, tokens, {.node = input}, first, end);
      const Tensor& result = end == links().size() ? output.graph : output.node;
      if (result.requires_grad()) result.backward(gradient);
      gradient = input.grad();
      end = first;
    }
  }

  const std::vector<std::shared_ptr<Stage>>& links() const { return stage_.encoder_->links(); }

  EncoderStage& stage_;
  Context context_;
  Chunking chunking_;
  at::TensorOptions options_;
  bool rounds_ = Bfloat16Products::is_on(options_.device().type());
  Tensor pool_;
  std::vector<SequenceRow> sequences_;
  std::vector<Chunk> chunks_;
  std::optional<GeneratorGuard> generator_;
};

EncoderStage::EncoderStage(const EncoderOptions& options, const SequenceShape& shape, std::string column)
    : encoder_(register_module(options.type.name(), options.type.make({shape, options.width}))),
      column_(std::move(column)),
      width_(options.width),
      word_dropout_(options.word_dropout) {
  if (encoder_->reach() == Reach::whole_step)
    fail(
        "model.encoder: {} takes statistics across sequences, which would depend on how they are chunked. Use layer "
        "norm.",
        options.type.name());
  if (word_dropout_ > 0 && shape.vocabulary == 0)
    fail("model.encoder: word_dropout is for text, but this one reads numbers.");
}

State EncoderStage::forward(const Graph& graph, const State& state, Context& context) {
  const auto pass = std::make_shared<Pass>(*this, graph, context, state.node.options());
  Tensor encoded;
  if (!at::GradMode::is_enabled()) {
    encoded = pass->encode_forgetting();
  } else if (context.chunking.recompute == Recompute::none) {
    encoded = pass->encode_keeping();
  } else {
    pass->pin_generator();
    encoded = pass->encode_forgetting().requires_grad_();
    context.after_backward.emplace_back([pass, leaf = encoded]() mutable {
      const Tensor gradient = std::exchange(leaf, {}).grad();
      if (gradient.defined()) pass->encode_backward(gradient);
    });
  }
  return state.with_node(state.node.size(1) == 0 ? encoded : at::cat({state.node, encoded}, 1));
}

}  // namespace graphfit
