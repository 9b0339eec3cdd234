#include "graphfit/nn/pretrained_encoder.h"

#include "core/fail.h"
#include "core/text.h"
#include "graphfit/ops/message_passing.h"
#include "nn/pretrained/blocks.h"

namespace graphfit {
namespace {

Tensor pooled(const Graph& tokens, const Tensor& x, const Ending& ending) {
  const Tensor y = ending.pooling == Pooling::first
                       ? x.index_select(0, tokens.graph_offsets().slice(0, 0, -1))
                       : readout(tokens, x, ending.pooling == Pooling::mean ? Reduce::mean : Reduce::max);
  return ending.normalizes ? y / y.norm(2, 1, /*keepdim=*/true).clamp_min(1e-12) : y;
}

/// What decides the frozen links' results, beside their weights.
std::string frozen_settings(const Architecture& model, const Ending& ending) {
  return fmt::format("{} {} {} {} {} {} {} {}", model.is_t5, model.heads, static_cast<int>(model.activation),
                     model.epsilon, model.max_distance, model.padding.value_or(-1), name_of(ending.pooling),
                     ending.normalizes);
}

}  // namespace

std::vector<std::string> enum_names(Pooling /*pooling*/) { return {"mean", "first", "max"}; }

Setting TrainedLayers::bind(const Field& field) {
  if (field.given() != nullptr) {
    const std::string word = lower_case(field.text());
    top_ = word == "all" ? all().top_ : parse_integer(word == "none" ? "0" : word).value_or(-1);
    if (top_ < 0) field.fail(fmt::format("takes none, all, or a number of top layers, but got {}.", excerpt(word)));
  }
  field.check(static_cast<double>(top_), at_least(0));
  return Setting::scalar(is_all() ? "all" : top_ == 0 ? "none" : std::to_string(top_));
}

void PretrainedEncoder::Options::describe(Fields& f) {
  f.required("model", model);
  f("train", train);
  f("lr", lr, at_least(0));
  f("warmup", warmup, at_least(0));
  f("pooling", pooling);
  f("normalize", normalize);
  f("dropout", dropout, at_least_and_below(0, 1));
}

PretrainedEncoder::PretrainedEncoder(const Setup& setup, const Options& options) {
  const ModelFiles files(options.model);
  Architecture model = read_architecture(files);
  if (options.dropout) model.dropout = model.attention_dropout = model.attention_branch_dropout = *options.dropout;
  if (setup.in.vocabulary == 0) fail("{} reads text, but this input is numbers.", files.name());
  if (setup.in.vocabulary > model.vocabulary) {
    fail(
        "{} has vectors for {} tokens, but the tokenizer gives a text the id {}. Use the model's own tokenizer, or "
        "keep that added token out of the texts.",
        files.name(), model.vocabulary, setup.in.vocabulary - 1);
  }
  if (!options.train.is_all() && options.train.top() > model.layers)
    fail("train: {} has {} layers, not {}. For the embeddings too, write all.", files.name(), model.layers,
         options.train.top());
  width_ = model.width;
  if (options.train.top() > 0) rate_ = {options.lr, options.warmup.value_or(0)};
  const Ending ending = read_ending(files, options);

  WeightReader weights(files, fmt::format(fmt::runtime(model.names.query), 0) + ".weight");
  const auto end_frozen_part = [&] {
    freeze_links(weights.digest_of_frozen().with(frozen_settings(model, ending)).hex());
    weights.thaw();
  };
  if (options.train.is_all()) weights.thaw();
  add_link("embedding", std::make_shared<EmbeddingBlock>(model, weights));
  const Weight distances =
      model.is_t5
          ? weights.take(*this, "distances", "encoder.block.0.layer.0.SelfAttention.relative_attention_bias.weight",
                         {model.positions, model.heads})
          : Weight();
  for (int64_t layer = 0; layer < model.layers; ++layer) {
    if (model.layers - layer == options.train.top()) end_frozen_part();
    add_link(fmt::format("attention{}", layer), std::make_shared<AttentionBlock>(model, weights, layer, distances));
    add_link(fmt::format("mlp{}", layer), std::make_shared<MlpBlock>(model, weights, layer));
  }
  if (model.is_t5) add_link("last", std::make_shared<LastNormBlock>(model, weights));
  add_link(Reach::whole_graph,
           [ending](const Graph& tokens, State& state) { state = {.graph = pooled(tokens, state.node, ending)}; });
  if (weights.is_frozen()) end_frozen_part();
  register_module("frozen", weights.frozen());
}

}  // namespace graphfit
