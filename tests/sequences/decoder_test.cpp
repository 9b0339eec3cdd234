#include <torch/csrc/autograd/autograd.h>

#include "memory/device_memory.h"
#include "sequences/sequences.h"

namespace graphfit::test {
namespace {

TEST(LinearCrossEntropy, MatchesTheDenseFormulaOverSeveralBlocks) {
  const std::vector inputs{(3 * at::randn({2500, 7}, at::kDouble)).requires_grad_(),
                           at::randn({40, 7}, at::kDouble).requires_grad_(),
                           (at::randn({40}, at::kDouble) + 1000).requires_grad_()};
  const Tensor targets = at::randint(40, {2500}, at::kLong);
  const auto with_gradients = [&](const Tensor& losses) {
    std::vector<Tensor> all = torch::autograd::grad({losses.sin().sum()}, inputs);
    all.push_back(losses.detach());
    return at::flatten_dense_tensors(all);
  };
  const Tensor logits = at::linear(inputs[0], inputs[1], inputs[2]);
  const ClassScores ours = linear_cross_entropy(inputs[0], inputs[1], inputs[2], targets);
  EXPECT_TRUE(ours.predicted.equal(logits.argmax(1)));
  EXPECT_LT(relative_error(with_gradients(ours.losses),
                           with_gradients(at::cross_entropy_loss(logits, targets, {}, at::Reduction::None))),
            1e-10);
}

TEST(LinearCrossEntropy, MakesNoTensorOfRowsByClasses) {
  const Tensor x = at::randn({8000, 4}).requires_grad_();
  const Tensor weight = at::randn({5000, 4}).requires_grad_();
  DeviceMemory& memory = *memory_of(at::kCPU);
  const int64_t before = memory.used();
  memory.take_peak_used();
  linear_cross_entropy(x, weight, at::zeros({5000}), at::zeros({8000}, at::kLong)).losses.sum().backward();
  EXPECT_LT(memory.take_peak_used() - before, 8000 * 5000 * 4 / 20);
}

TEST(Decoder, ScoresAsLibTorchsGruAndCrossEntropyDo) {
  Model model({.decoder = DecoderOptions{.width = 5}}, {.node = {3}, .outputs = 6, .decodes = true});
  model.to(at::kDouble);
  const Tensor z = at::randn({4, 3}, at::kDouble);
  const Tensor pool = at::tensor({2, 5, 0, 3, 3, 4, 2});
  Context context{.wanted = {at::tensor({3L, 0L, 1L})}, .targets = at::tensor({0L, 2L, 2L, 5L, 1L, 0L}).view({3, 2})};
  const Tensor outputs = model.forward(
      graph_of(4, {}, {.node = {{attribute::numeric, z}}, .pools = {{attribute::target_tokens, pool}}}), context);

  const TensorMap w = weights_of(*model.stages().back());
  std::vector<Tensor> expected;
  for (int64_t i = 0; i < 3; ++i) {
    const Tensor ids =
        pool.narrow(0, context.targets[i][0].item<int64_t>(), context.targets[i][1].item<int64_t>()).to(at::kLong);
    const Tensor own = z[context.wanted.rows[i].item<int64_t>()];
    const Tensor read = at::embedding(w.at("embedding"), at::constant_pad_nd(ids, {1, 0}, token::boundary));
    const Tensor states =
        std::get<0>(at::gru(at::cat({read, own.expand({read.size(0), 3})}, 1).unsqueeze(1),
                            at::linear(own, w.at("start.weight"), w.at("start.bias")).tanh().view({1, 1, 5}),
                            {at::cat({w.at("gru.weight_ih"), w.at("condition.weight")}, 1), w.at("gru.weight_hh"),
                             w.at("gru.bias_ih"), w.at("gru.bias_hh")},
                            true, 1, 0.0, true, false, false));
    expected.push_back(at::cross_entropy_loss(at::linear(states.squeeze(1), w.at("output.weight"), w.at("output.bias")),
                                              at::constant_pad_nd(ids, {0, 1}, token::boundary), {},
                                              at::Reduction::Sum));
  }
  const auto with_gradients = [&](const Tensor& losses) {
    model.zero_grad();
    losses.sin().sum().backward();
    return at::cat({losses.detach(), flat_gradient(model)});
  };
  const Tensor ours = with_gradients(outputs.select(1, 0));
  EXPECT_LT(relative_error(ours, with_gradients(at::stack(expected))), 1e-12);
}

TEST(Decoder, LearnsToTranslateAndWritesGreedilyWhatExactMatchCounts) {
  Trainer trainer(load_config(source_path("examples/translation.yaml"), {"train.epochs=4"}));
  const Scores test = trainer.fit().test;
  EXPECT_NEAR(test.of("perplexity"), std::exp(test.of("loss")), 1e-5);
  EXPECT_GT(test.of("exact_match"), 0.5);

  const Dataset dataset = load_dataset(trainer.config().data);
  const Column& label = *dataset.find(Level::node, "label");
  const Examples& examples = *trainer.data().test;
  const Pack pack = Loader(trainer.data().test, nullptr, {}).epoch(0)[0].pack(0).to(trainer.executor().device());
  Context context;
  trainer.model().eval();
  const auto written = trainer.model().write(pack.graph, context, 20);
  double right = 0;
  for (int64_t i = 0; i < examples.count(); ++i) {
    const std::string& expected = label.categories[dataset.values(label)[examples.row(i)].item<int32_t>()];
    right += trainer.data().schema.target_sequence->text_of(written[i]) == expected ? 1 : 0;
  }
  EXPECT_DOUBLE_EQ(right / static_cast<double>(examples.count()), test.of("exact_match"));
}

TEST(Decoder, OnGraphsAndTheirNodesHasTheSameGradientSplitOrWholeAndItsRunOpens) {
  Files files{{"graphs.csv", "graph,label,size\n"},
              {"nodes.csv", "graph,id,label,x\n"},
              {"edges.csv", "graph,source,target\n"}};
  for (int graph = 0; graph < 12; ++graph) {
    files["graphs.csv"] += fmt::format("g{},{},{}\n", graph, std::string(graph, 'c') + "(O)", graph);
    files["nodes.csv"] +=
        fmt::format("g{0},a,{1},{0}\ng{0},b,,1\ng{0},c,007,2\n", graph, std::string(1 + graph % 4, 'n'));
    files["edges.csv"] += fmt::format("g{0},a,b\ng{0},b,c\n", graph);
  }
  for (const std::string task : {"graph_to_sequence", "node_to_sequence"}) {
    const Scratch folder(files);
    const auto job = [&](const std::string& cap) {
      return job_in(folder,
                    "data: {path: .}\nmodel: {layers: [{type: gin, width: 8}], decoder: {tokens: chars, width: 8, "
                    "dropout: 0.3}}\ntrain: {epochs: 2, precision: float64}",
                    {"task=" + task, "batch.max_nodes=" + cap});
    };
    const Tensor split = first_gradient(Trainer(job("7")));
    EXPECT_LT(relative_error(split, first_gradient(Trainer(job("null")))), 1e-9) << task;
    const Scores test = train(job("7"), {.progress = false}).summaries[0].test;
    EXPECT_NEAR(evaluate_run(folder / "run").of("test_perplexity"), test.of("perplexity"), 1e-9) << task;
  }
}

TEST(Decoder, TheExamplePrintsWhatItWrites) {
  const Outcome outcome = run_program("example_translation",
                                      {source_path("examples/translation.yaml"), "train.epochs=1"}, Scratch().path());
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.out, Mentions("test_perplexity", ": b"));
}

}  // namespace
}  // namespace graphfit::test
