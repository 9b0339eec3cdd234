// Against Hugging Face's own library; see references/transformers_models.py.

#include <nlohmann/json.hpp>

#include "core/environment.h"
#include "data/subwords/subword_tokenizer.h"
#include "nn/sequences/token_graph.h"
#include "pretrained/tiny_bert.h"
#include "sequences/sequences.h"

namespace graphfit::test {
namespace {

struct Expected {
  explicit Expected(std::vector<std::string> models) {
    models.insert(models.begin(), {source_path("tests/references/transformers_models.py"), folder.path()});
    const Outcome outcome = run_program("python", models, folder.path());
    if (outcome.status != 0) throw std::runtime_error(outcome.err);
    json = nlohmann::json::parse(read_file(folder / "expected.json"));
  }
  Scratch folder;
  nlohmann::json json;
};

const Expected& of_tiny_models() {
  static const Expected expected({});
  return expected;
}

int count_other_ids(const std::string& source, const nlohmann::json& strings, const nlohmann::json& expected) {
  const SubwordTokenizer tokenizer(source);
  int wrong = 0;
  for (size_t i = 0; i < strings.size(); ++i) {
    const std::vector<int32_t> ids = tokenizer.encode(strings[i].get<std::string>(), 512).ids;
    if (expected[i] != ids && ++wrong <= 3)
      ADD_FAILURE() << source << ": " << strings[i].dump(-1, ' ', true) << '\n'
                    << nlohmann::json(ids) << '\n'
                    << expected[i];
  }
  return wrong;
}

/// The largest difference in any last hidden state, with all the texts in one chunk.
double hidden_state_error(const std::string& source, TrainedLayers train, const nlohmann::json& expected) {
  std::vector<std::pair<Tensor, Tensor>> texts;
  for (const auto& [index, states] : load_safetensors(expected["states"].get<std::string>()))
    texts.emplace_back(to_tensor(expected["ids"][std::stoi(index)].get<std::vector<int64_t>>()), states);
  std::ranges::sort(texts, std::greater{}, [](const auto& text) { return text.first.numel(); });
  std::vector<SequenceRow> rows;
  std::vector<Tensor> ids;
  std::vector<Tensor> states;
  for (const auto& [own_ids, own_states] : texts) {
    rows.push_back({0, 0, own_ids.numel(), 0});
    ids.push_back(own_ids);
    states.push_back(own_states);
  }
  PretrainedEncoder encoder({.in = {.vocabulary = 1}}, {.model = source, .train = train});
  assign_paths(encoder);
  encoder.eval();
  const at::NoGradGuard no_gradients;
  State state{at::cat(ids)};
  Context context;
  for (const auto& link : std::span(encoder.links()).first(encoder.links().size() - 1))
    state = link->forward(token_graph(rows), state, context);
  return (state.node - at::cat(states)).abs().max().item<double>();
}

void expect_agreement(const nlohmann::json& all, const std::vector<TrainedLayers>& ways) {
  ASSERT_EQ(all["strings"].size(), 2000);
  for (const nlohmann::json& expected : all["cases"]) {
    for (const std::string source : expected["sources"]) {
      const int wrong = count_other_ids(source, all["strings"], expected["ids"]);
      EXPECT_EQ(wrong, 0) << source;
      double error = 0;
      for (const TrainedLayers train : ways) {
        const double own = hidden_state_error(source, train, expected);
        EXPECT_LT(own, 1e-4) << source;
        error = std::max(error, own);
      }
      std::cout << fs::path(source).filename() << ": " << wrong << " texts differ; states within " << error << '\n';
    }
  }
}

TEST(Transformers, AgreesOnTinyModelsInEveryFormOfCheckpoint) {
  SKIP_WITHOUT_PYTHON();
  ASSERT_EQ(of_tiny_models().json["cases"].size(), 7);
  expect_agreement(of_tiny_models().json, {0, 1, TrainedLayers::all()});
}

TEST(Transformers, AgreesOnRealModels) {
  const auto models = environment("GRAPHFIT_TEST_MODELS");
  if (!models) GTEST_SKIP() << "takes 3 GB of downloads; scripts/pretrained-check runs it";
  expect_agreement(Expected(split_text(*models, ' ')).json, {0});
}

TEST(Transformers, EveryFamilyHasTheSameGradientInAnyChunksWithDropoutOn) {
  SKIP_WITHOUT_PYTHON();
  const Scratch folder;
  write_tiny_bert(folder);
  for (const nlohmann::json& expected : of_tiny_models().json["cases"]) {
    for (const auto& [way, tolerance] :
         {std::pair(std::array{"all", "float64"}, 1e-9), {{"2", "float64"}, 1e-9}, {{"all", "float32"}, 1e-3}}) {
      const auto gradient = [&, way = way](const Chunking& chunking, const std::string& more) {
        const Trainer trainer(job_in(folder, tiny_bert_job,
                                     {"model.encoder.model=" + expected["sources"][0].get<std::string>(), more,
                                      std::string("model.encoder.train=") + way[0], "data.split={train: 0.3}",
                                      std::string("train.precision=") + way[1]}));
        trainer.executor().set_chunking(chunking);
        return first_gradient(trainer);
      };
      const Tensor whole = gradient({}, "seed=0");
      EXPECT_LT(relative_error(gradient({30, Recompute::chunks}, "batch.max_nodes=6"), whole), tolerance)
          << expected["name"];
      EXPECT_LT(relative_error(gradient({1, Recompute::layers}, "seed=0"), whole), tolerance) << expected["name"];
      EXPECT_GT(relative_error(gradient({}, "model.encoder.dropout=0"), whole), 0.01) << "dropout is on";
    }
  }
}

TEST(Transformers, ACheckpointThatWouldRunCodeOrIsCutShortIsRefused) {
  SKIP_WITHOUT_PYTHON();
  for (const char* family : {"bert-old", "distilbert-old"}) {
    const Scratch folder;
    fs::copy(of_tiny_models().folder / family, folder.path());
    const std::string whole = read_file(folder / "pytorch_model.bin");
    const auto error_with = [&](const std::string& bytes) {
      folder.write("pytorch_model.bin", bytes);
      return error_of([&] { PretrainedEncoder({.in = {.vocabulary = 1}}, {.model = folder.path().string()}); });
    };
    for (const size_t kept : {size_t{0}, size_t{300}, whole.size() / 2, whole.size() - 30})
      EXPECT_THAT(error_with(whole.substr(0, kept)), HasSubstr("pytorch_model.bin")) << kept;
    EXPECT_THAT(error_with("\x80\x02\x63os\nsystem\n)R."), Mentions("os.system", "nothing was run"));
    EXPECT_THAT(error_with("version https://git-lfs.example/spec/v1\n"), HasSubstr("git lfs pull"));
  }
}

}  // namespace
}  // namespace graphfit::test
