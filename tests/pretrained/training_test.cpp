#include "pretrained/tiny_bert.h"
#include "sequences/sequences.h"

namespace graphfit::test {
namespace {

class Pretrained : public ::testing::Test {
 protected:
  Pretrained() { write_tiny_bert(folder); }
  ~Pretrained() override { set_progress_handler({}); }

  Config job(const std::vector<std::string>& overrides = {}) const { return job_in(folder, tiny_bert_job, overrides); }

  /// What the frozen encoder reports while a job trains.
  std::set<std::string> work_of(const Config& config) {
    std::set<std::string> work;
    set_progress_handler([&](const std::string& name, int64_t /*done*/, int64_t /*total*/) { work.insert(name); });
    last_loss = Trainer(config).fit().test.of("loss");
    set_progress_handler({});
    return work;
  }

  Scratch folder;
  ScopedVariable cache{"GRAPHFIT_CACHE", folder / "cache"};
  double last_loss = 0;
};

TEST_F(Pretrained, AFrozenEncoderEncodesEachTextOnceForEachModel) {
  EXPECT_THAT(work_of(job()), ElementsAre(HasSubstr("encoding 5")));
  const double first_loss = last_loss;
  EXPECT_THAT(work_of(job()), IsEmpty());
  EXPECT_EQ(last_loss, first_loss);

  folder.write("data/nodes.csv", read_file(folder / "data/nodes.csv") + "19,3,novel,1\n19,4,NOVEL,1\n19,5,other,0\n");
  EXPECT_THAT(work_of(job()), ElementsAre("encoding 2 texts"));
  EXPECT_THAT(work_of(job({"model.encoder.pooling=first"})), Not(IsEmpty()));
  write_tiny_bert(folder, 16, /*seed=*/1);
  EXPECT_THAT(work_of(job()), Not(IsEmpty()));
}

TEST_F(Pretrained, ADamagedCacheIsMendedAndAnUnwritableOneIsReported) {
  work_of(job());
  const double first_loss = last_loss;
  const fs::path file = fs::directory_iterator(folder / "cache/embeddings")->path();
  std::string bytes = read_file(file);
  bytes[30] ^= 1;
  folder.write(fs::relative(file, folder.path()), bytes.substr(0, bytes.size() - 9));
  EXPECT_THAT(work_of(job()), ElementsAre("encoding 2 texts"));
  EXPECT_NEAR(last_loss, first_loss, 1e-5);
  EXPECT_THAT(work_of(job()), IsEmpty());

  const ScopedVariable blocked("GRAPHFIT_CACHE", folder / "data/nodes.csv");
  const Warnings warnings;
  work_of(job());
  EXPECT_NEAR(last_loss, first_loss, 1e-5);
  EXPECT_THAT(warnings.text(), HasSubstr("Set GRAPHFIT_CACHE"));
}

TEST_F(Pretrained, CachedVectorsAreThoseOfTheModelInEvaluation) {
  const auto vectors = [&](const std::string& train) {
    const Trainer trainer(job({"model.encoder.train=" + train, "model.encoder.normalize=true"}));
    trainer.model().train(train == "none");
    Context context;
    return trainer.model().stages()[1]->forward(trainer.data().graph, {at::empty({60, 0})}, context).node;
  };
  EXPECT_LT(relative_error(vectors("none"), vectors("all")), 1e-6);
  EXPECT_NEAR(vectors("none").norm(2, 1).max().item<double>(), 1, 1e-6);
}

TEST_F(Pretrained, OnlyTheTopLayersLearnAndAtTheirOwnRateAfterAWarmUp) {
  const auto largest_steps = [&](std::vector<std::string> overrides) {
    overrides.insert(overrides.end(), {"model.encoder.train=1", "train.epochs=1", "train.precision=float64"});
    Trainer trainer(job(overrides));
    TensorMap before;
    for (const auto& [name, tensor] : parameters_of(trainer.model())) before[name] = tensor.detach().clone();
    EXPECT_FALSE(before.contains("encoder0.pretrained.mlp1.widen.weight"));
    trainer.fit();
    std::vector<double> steps;  // Adam's first is as long as the rate
    for (const char* name : {"encoder0.pretrained.mlp2.widen.weight", "layer0.self.weight"})
      steps.push_back((parameters_of(trainer.model()).at(name) - before.at(name)).abs().max().item<double>());
    return steps;
  };
  const auto near = [](double value) { return ::testing::DoubleNear(value, value / 100); };
  EXPECT_THAT(largest_steps({}), ElementsAre(near(2e-5), near(0.01)));
  EXPECT_THAT(largest_steps({"model.encoder.lr=0.001", "model.encoder.warmup=4"}),
              ElementsAre(near(0.00025), near(0.01)));
  EXPECT_THAT(largest_steps({"optimizer.groups=[{match: encoder0, weight_decay: 0.1}]"}),
              ElementsAre(near(2e-5), near(0.01)));
}

TEST_F(Pretrained, ARunOpensAgainUnlessItsFrozenModelHasChanged) {
  for (const char* way : {"none", "2", "all"}) {
    write_tiny_bert(folder);
    const RunResult run =
        train(job({std::string("model.encoder.train=") + way}), {.overwrite = true, .progress = false});
    EXPECT_NEAR(evaluate_run(run.directory).of("test_loss"), run.summaries[0].test.of("loss"), 1e-5);
    write_tiny_bert(folder, 16, /*seed=*/1);
    EXPECT_THAT(error_of([&] { evaluate_run(run.directory); }),
                HasSubstr(way == std::string("all") ? "nothing was thrown" : "another frozen model"));
  }
}

TEST_F(Pretrained, ThePlanSuggestsFreezingWhichThenFits) {
  write_tiny_bert(folder, 256);
  const Plan refused = plan(job({"model.encoder.train=all", "memory.budget=8MiB"}));
  EXPECT_THAT(refused.refusal, Mentions("parameters", "gradients", "optimizer state", "freeze the encoder"));
  for (const char* part : {"parameters", "gradients", "optimizer_state"})
    EXPECT_GT(std::ranges::find(refused.parts, part, &NamedBytes::name)->bytes, 8 << 20);
  for (const char* way : {"model.encoder.train=none", "model.encoder.train=1", "model.encoder.train=all"}) {
    Config config = job({way});
    config.memory.budget = plan(config).min_budget_bytes;
    const Summary summary = Trainer(config).fit();
    EXPECT_LE(summary.peak_bytes, summary.budget_bytes);
    EXPECT_EQ(summary.budget_bytes < 8 << 20, std::string(way).ends_with("none"));
  }
}

TEST_F(Pretrained, AnyEncoderCanUseAPretrainedTokenizer) {
  const Trainer trainer(
      job({"model.encoder={type: gru, input: text, tokenizer: " + (folder / "model").string() + "}"}));
  EXPECT_EQ(trainer.data().shape.sequences.at(0).vocabulary, 56);
  EXPECT_EQ(trainer.data().schema.sequences.at(0).max_length, 64);
}

TEST_F(Pretrained, MistakesAreNamed) {
  const auto error_with = [&](const std::string& change) { return error_of([&] { Trainer{job({change})}; }); };
  EXPECT_THAT(error_with("model.encoder.train=4"), Mentions("3 layers", "all"));
  EXPECT_THAT(error_with("model.encoder.train=yes"), HasSubstr("none, all, or a number"));
  EXPECT_THAT(error_with("model.encoder.width=64"), HasSubstr("width 16 of its own"));
  EXPECT_THAT(error_with("model.encoder.tokens=chars"), HasSubstr("pretrained tokenizer"));
  EXPECT_THAT(error_with("model.encoder.max_length=2"), HasSubstr("above 2"));
  EXPECT_THAT(error_with("model.encoder.model=./absent"), HasSubstr("absent is no folder"));
  folder.write("data/nodes.csv", read_file(folder / "data/nodes.csv") + "19,3," + std::string(90, 'a') + ",1\n");
  EXPECT_THAT(error_with("model.encoder.max_length=80"), Mentions("positions for 64", "max_length"));
  folder.write("model/config.json", R"({"model_type": "bert", "vocab_size": 56})");
  EXPECT_THAT(error_with("seed=0"), Mentions("word_embeddings", "[56, 16]", "[56, 768]"));
  folder.write("model/config.json", R"({"model_type": "gpt2", "architectures": ["GPT2LMHeadModel"]})");
  EXPECT_THAT(error_with("seed=0"), Mentions("gpt2 (GPT2LMHeadModel)", "xlm-roberta"));
}

TEST_F(Pretrained, GivesTheCpuGradientOnAGpu) {
  SKIP_WITHOUT_GPU();
  for (const std::string way : {"none", "2", "all"}) {
    const auto gradient = [&](const std::string& device) {
      return first_gradient(Trainer(job({"device=" + device, "model.encoder.train=" + way}))).cpu();
    };
    EXPECT_LT(relative_error(gradient("cuda"), gradient("cpu")), 1e-3);
  }
}

}  // namespace
}  // namespace graphfit::test
