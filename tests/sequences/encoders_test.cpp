
#include "sequences/sequences.h"

namespace graphfit::test {
namespace {

constexpr int64_t encoded_width = 8;

/// An encoder in float64, as the stage of a model.
struct Encoding {
  Encoding(const Recipe<Encoder>& type, const SequenceShape& shape, double word_dropout = 0)
      : model({.encoder = {{.type = type, .width = encoded_width, .word_dropout = word_dropout}}},
              {.sequences = {shape}}) {
    model.to(at::kDouble);
    for (const auto& [name, tensor] : parameters_of(*model.stages()[1]))
      weights[name.substr(name.find('.') + 1)] = tensor;
  }

  Tensor operator()(const std::vector<Tensor>& sequences, Context context = {}) {
    const Graph graph = nodes_with(sequences);
    return model.stages()[1]->forward(graph, model.stages()[0]->forward(graph, {}, context), context).node;
  }

  /// The outputs, and then the gradient of each weight.
  Tensor with_gradients(const Tensor& outputs) {
    model.zero_grad();
    outputs.sin().sum().backward();
    return at::cat({outputs.detach().flatten(), flat_gradient(*model.stages()[1])});
  }

  Model model;
  TensorMap weights;
};

/// One sequence through LibTorch's own function, with our weights.
Tensor libtorch_state(const std::string& type, const TensorMap& w, const Tensor& sequence,
                      const RecurrentEncoder::Options& options) {
  const int64_t directions = options.bidirectional ? 2 : 1;
  std::vector<Tensor> weights;
  for (int64_t layer = 0; layer < options.layers; ++layer) {
    for (int64_t direction = 0; direction < directions; ++direction) {
      for (const char* name : {"weight_ih", "weight_hh", "bias_ih", "bias_hh"})
        weights.push_back(w.at(fmt::format("layer{}.{}.{}", layer, direction == 0 ? "forward" : "reverse", name)));
    }
  }
  const Tensor x =
      (sequence.is_floating_point() ? sequence.to(at::kDouble) : at::embedding(w.at("embedding.weight"), sequence))
          .unsqueeze(1);
  const Tensor zeros = at::zeros({options.layers * directions, 1, encoded_width / directions}, at::kDouble);
  const auto run = [&](const auto& function, const auto& start) {
    return std::get<1>(function(x, start, weights, true, options.layers, 0.0, true, options.bidirectional, false));
  };
  const Tensor last = type == "lstm"  ? run([](auto&&... all) { return at::lstm(all...); }, std::vector{zeros, zeros})
                      : type == "gru" ? run([](auto&&... all) { return at::gru(all...); }, zeros)
                                      : run([](auto&&... all) { return at::rnn_tanh(all...); }, zeros);
  return last.slice(0, -directions).flatten();
}

template <class Recurrent>
void expect_libtorchs_results(const std::string& type) {
  for (const RecurrentEncoder::Options& options :
       {RecurrentEncoder::Options{}, {.layers = 2}, {.bidirectional = true}, {.layers = 3, .bidirectional = true}}) {
    // A small vocabulary is mapped whole, and a large one by its distinct tokens.
    for (const SequenceShape& shape : {SequenceShape{5, 0}, {500, 0}, {0, 3}}) {
      Encoding encoding(recipe<Recurrent>(type, options), shape);
      const std::vector<Tensor> sequences = random_sequences({4, 1, 9, 0, 4, 17, 2}, shape);
      std::vector<Tensor> expected;
      expected.reserve(sequences.size());
      for (const Tensor& sequence : sequences) {
        expected.push_back(sequence.size(0) == 0 ? at::zeros({encoded_width}, at::kDouble)
                                                 : libtorch_state(type, encoding.weights, sequence, options));
      }
      const Tensor ours = encoding.with_gradients(encoding(sequences));
      EXPECT_LT(relative_error(ours, encoding.with_gradients(at::stack(expected))), 1e-12)
          << options.layers << " layers, bidirectional " << options.bidirectional << ", vocabulary "
          << shape.vocabulary;
    }
  }
}

TEST(Encoders, RnnMatchesLibTorchs) { expect_libtorchs_results<RnnEncoder>("rnn"); }
TEST(Encoders, GruMatchesLibTorchs) { expect_libtorchs_results<GruEncoder>("gru"); }
TEST(Encoders, LstmMatchesLibTorchs) { expect_libtorchs_results<LstmEncoder>("lstm"); }

TEST(Encoders, TheTransformerAndTheMeanMatchTheirDenseFormulas) {
  const std::vector<Tensor> sequences = random_sequences({3, 7, 3, 1}, {20, 0});
  Encoding mean(recipe<MeanEncoder>("mean"), {20, 0});
  EXPECT_LT(
      relative_error(mean(sequences)[1], at::embedding(mean.weights.at("embedding.weight"), sequences[1]).mean(0)),
      1e-12);

  Encoding encoding(recipe<TransformerEncoder>("transformer", {.layers = 2, .heads = 2}), {20, 0});
  const TensorMap& w = encoding.weights;
  const auto map = [&](const std::string& name, const Tensor& x) {
    return at::linear(x, w.at(name + ".weight"), w.at(name + ".bias"));
  };
  const auto norm = [&](const std::string& name, const Tensor& x) {
    return at::layer_norm(x, {encoded_width}, w.at(name + ".weight"), w.at(name + ".bias"));
  };
  std::vector<Tensor> expected;
  for (const Tensor& ids : sequences) {
    const Tensor column = at::arange(encoded_width, at::kDouble);
    const Tensor angles =
        at::arange(ids.numel(), at::kDouble).unsqueeze(1) / at::pow(10000, (column - column % 2) / encoded_width);
    Tensor x = at::embedding(w.at("embedding.weight"), ids) + at::where((column % 2).eq(0), angles.sin(), angles.cos());
    for (const std::string layer : {"0", "1"}) {
      const std::string attention = "attention" + layer;
      const Tensor parts =
          map(attention + ".input", norm(attention + "_norm", x)).view({-1, 3, 2, 4}).permute({1, 2, 0, 3});
      const Tensor heads = (parts[0].bmm(parts[1].mT()) / 2).softmax(2).bmm(parts[2]);
      x = x + map(attention + ".output", heads.transpose(0, 1).flatten(1));
      x = x + map("narrow" + layer + ".linear",
                  at::gelu(map("widen" + layer + ".linear", norm("mlp" + layer + "_norm", x))));
    }
    expected.push_back(norm("norm", x).mean(0));
  }
  const Tensor ours = encoding.with_gradients(encoding(sequences));
  EXPECT_LT(relative_error(ours, encoding.with_gradients(at::stack(expected))), 1e-12);
}

TEST(Encoders, EachGivesASequenceTheSameVectorBesideALongerOne) {
  for (const Recipe<Encoder>& type : builtins().all<Encoder>()) {
    if (type.name() == "pretrained") continue;  // it needs a model, and has tests of its own
    Encoding encoding(type, {10, 0});
    const Tensor tokens = at::tensor({3, 4});
    EXPECT_LT(relative_error(encoding({at::arange(9, at::kInt), tokens})[1], encoding({tokens})[0]), 1e-12)
        << type.name();
    EXPECT_EQ(encoding({at::empty({0}, at::kInt)}).abs().sum().item<double>(), 0) << type.name();
  }
}

TEST(Encoders, WordDropoutMakesThatShareUnknownInTrainingOnly) {
  Encoding encoding(recipe<MeanEncoder>("mean"), {3, 0}, 0.3);
  encoding.weights.at("embedding.weight").detach().zero_()[token::unknown].fill_(1);
  const auto unknown = [&](uint64_t step) {
    return encoding({at::full({10000}, 2, at::kInt)}, {0, step})[0][0].item<double>();
  };
  EXPECT_NEAR(unknown(1), 0.3, 0.02);
  EXPECT_EQ(unknown(1), unknown(1));
  EXPECT_NE(unknown(1), unknown(2));
  encoding.model.eval();
  EXPECT_EQ(unknown(1), 0);
}

}  // namespace
}  // namespace graphfit::test
