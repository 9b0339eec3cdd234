#include "graphfit/nn/model.h"

#include "graphfit/nn/pretrained_encoder.h"

namespace graphfit {

std::vector<std::string> enum_names(JumpingKnowledge /*mode*/) { return {"none", "concat", "max", "sum"}; }

std::vector<std::string> enum_names(LinkScore /*score*/) { return {"dot", "distmult", "complex", "rotate"}; }

void LayerOptions::describe(Fields& f) {
  type.describe(f);
  f("width", width, between(1, 1 << 20));
  f("repeat", repeat, between(1, 10000));
  f.check(width || repeat == 1, "repeat", "needs a width: a layer without one maps to the outputs, so it comes once.");
}

void EncoderOptions::describe(Fields& f) {
  type.describe(f);
  f("input", sequence.input);
  f("width", width, between(1, 1 << 20));
  sequence.describe_tokens(f);
  f("tokenizer", sequence.tokenizer);
  f("word_dropout", word_dropout, at_least_and_below(0, 1));
  if (!sequence.tokenizer && type.options<PretrainedEncoder>() == nullptr)
    return f.check(sequence.tokens != Tokens::subwords, "tokens", "needs the key tokenizer, with a pretrained model.");
  for (const auto& [key, is_set] : {std::pair("tokens", sequence.tokens.value_or(Tokens::subwords) != Tokens::subwords),
                                    {"min_count", sequence.min_count.has_value()},
                                    {"vocabulary", sequence.vocabulary.has_value()},
                                    {"word_dropout", word_dropout > 0}})
    f.check(!is_set, key, "does not go with a pretrained tokenizer. Remove it.");
}

void DecoderOptions::describe(Fields& f) {
  f("width", width, between(1, 1 << 20));
  sequence.describe_tokens(f);
  f("dropout", dropout, at_least_and_below(0, 1));
  f.check(sequence.tokens != Tokens::numbers && sequence.tokens != Tokens::subwords, "tokens",
          "a decoder writes words or chars. For numbers, use the task forecasting.");
}

void ModelOptions::describe(Fields& f) {
  f("encoder", encoder);
  f("layers", layers);
  f("norm", norm);
  f("activation", activation);
  f("residual", residual);
  f("bare_last_layer", bare_last_layer);
  f("dropout", dropout, at_least_and_below(0, 1));
  f("input_dropout", input_dropout, at_least_and_below(0, 1));
  f("readout", readout);
  f("jumping_knowledge", jumping_knowledge);
  f("virtual_node", virtual_node);
  f("embedding", embedding, between(1, 1 << 20));
  f("edge_embedding", edge_embedding, between(1, 1 << 20));
  f("decoder", decoder);
  f("score", score);
  f("penalty", penalty, at_least(0));
  if (penalty == 0) f.record("penalty", {});
  for (size_t i = 0; i + 1 < layers.size(); ++i) {
    f.check(layers[i].width.has_value(), f.field().member("layers").item(i),
            "needs a width. Only the last layer may have none.");
  }
  if (jumping_knowledge == JumpingKnowledge::none) return;
  f.check(!layers.empty() && layers.back().width, "jumping_knowledge",
          "joins the layers for a head, so it needs layers, and the last one needs a width.");
  f.check(jumping_knowledge == JumpingKnowledge::concat ||
              std::ranges::all_of(layers, [&](const LayerOptions& layer) { return layer.width == layers[0].width; }),
          "jumping_knowledge", "max and sum need layers of one width. Use concat.");
}

}  // namespace graphfit
