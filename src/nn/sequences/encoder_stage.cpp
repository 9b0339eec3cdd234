#include "nn/sequences/encoder_stage.h"

#include "core/fail.h"
#include "core/tensors.h"
#include "nn/sequences/encoder_pass.h"

namespace graphfit {
namespace {

constexpr int64_t usual_encoder_width = 64;

/// As small whole numbers, which survive any change of the model's dtype.
Tensor fingerprint_tensor(const Encoder& encoder) {
  const std::string hex = Digest().with(encoder.frozen().fingerprint).hex();
  return to_tensor(std::vector<float>(hex.begin(), hex.end()));
}

}  // namespace

EncoderStage::EncoderStage(const EncoderOptions& options, const SequenceShape& shape, std::string column)
    : encoder_(register_module(options.type.name(),
                               options.type.make({shape, options.width.value_or(usual_encoder_width)}))),
      column_(std::move(column)),
      width_(encoder_->width(options.width.value_or(usual_encoder_width))),
      word_dropout_(options.word_dropout) {
  if (encoder_->reach() == Reach::whole_step)
    fail(
        "model.encoder: {} takes statistics across sequences, which would depend on how they are chunked. Use layer "
        "norm.",
        options.type.name());
  if (word_dropout_ > 0 && shape.vocabulary == 0)
    fail("model.encoder: word_dropout is for text, but this one reads numbers.");
  if (word_dropout_ > 0 && is_frozen()) fail("model.encoder: word_dropout needs an encoder that learns.");
  if (options.width && options.width != width_) {
    fail("model.encoder: this one has the width {} of its own. Remove the key width; a linear layer can change it.",
         width_);
  }
  if (encoder_->frozen().links > 0) fingerprint_ = register_buffer("fingerprint", fingerprint_tensor(*encoder_));
  if (is_frozen()) cache_.emplace(encoder_->frozen().fingerprint, width_);
}

void EncoderStage::encode_frozen(const Graph& graph) {
  if (!fingerprint_.defined()) return;
  if (!fingerprint_.to(at::kCPU, at::kFloat).equal(fingerprint_tensor(*encoder_))) {
    fail(
        "{}: these weights were trained on top of another frozen model, or of other settings for it. Put that one "
        "back.",
        path());
  }
  if (cache_) Pass(*this, graph, {}, fingerprint_.options()).fill(*cache_);
}

State EncoderStage::forward(const Graph& graph, const State& state, Context& context) {
  const auto pass = std::make_shared<Pass>(*this, graph, context, state.node.options());
  Tensor encoded;
  if (cache_) {
    encoded = pass->look_up(*cache_);
  } else if (!at::GradMode::is_enabled()) {
    encoded = pass->encode_forgetting();
  } else if (context.execution.chunking.recompute == Recompute::none) {
    encoded = pass->encode_keeping();
  } else {
    encoded = pass->encode_forgetting().requires_grad_();
    context.execution.after_backward.emplace_back([pass, leaf = encoded]() mutable {
      const Tensor gradient = std::exchange(leaf, {}).grad();
      if (gradient.defined()) pass->encode_backward(gradient);
    });
  }
  if (pass->has_drawn()) at::rand({}, encoded.options());  // the executor watches the generator
  if (state.node.size(1) == 0) return state.with_node(encoded);
  return state.with_node(at::cat({state.node, encoded}, 1));
}

}  // namespace graphfit
