#include "data/fingerprint.h"
#include "data/load.h"
#include "gpu/on_a_gpu.h"
#include "sequences/sequences.h"
#include "support/npy.h"
#include "support/tables.h"

namespace graphfit::test {
namespace {

/// Bags of words on a ring, which take 19 MiB with their zeros.
class BagsOfWords {
 public:
  BagsOfWords() {
    constexpr int64_t words_each = 5;
    std::map<std::string, std::vector<int64_t>> arrays{
        {"adj_shape", {nodes, nodes}}, {"attr_shape", {nodes, words}}, {"adj_indptr", {0}}, {"attr_indptr", {0}}};
    RandomStream random(RandomKey(0));
    for (int64_t node = 0; node < nodes; ++node) {
      for (const int64_t step : {1, 7}) arrays["adj_indices"].push_back((node + step) % nodes);
      arrays["adj_indptr"].push_back(2 * (node + 1));
      for (int64_t word = 0; word < node % words_each; ++word) {
        arrays["attr_indices"].push_back(word * 1000 + static_cast<int64_t>(random.below(1000)));
        arrays["attr_data"].push_back(word + 1);
      }
      arrays["attr_indptr"].push_back(std::ssize(arrays["attr_data"]));
      arrays["labels"].push_back(node % 3);
    }
    Files members;
    for (const auto& [name, values] : arrays)
      members[name + ".npy"] = npy("<i8", fmt::format("{},", values.size()), bytes_of(values));
    path = folder.write_zip("bags.npz", members);
  }

  Config job(const std::vector<std::string>& overrides) const {
    return job_on(path, "", "task: node_classification, model: {layers: [{type: gcn, width: 8}, {type: sage}]}",
                  overrides);
  }

  static constexpr int64_t nodes = 1000;
  static constexpr int64_t words = 5000;
  Scratch folder;
  fs::path path;
};

TEST(SparseFeatures, GiveTheGradientOfTheirDenseForm) {
  const BagsOfWords bags;
  const Dataset dense = read_dataset(bags.path);
  for (const char* first : {"model.layers.0.type=gcn", "model.layers.0.type=sage", "model.layers.0.type=gat",
                            "model.layers.0.type=linear", "model.embedding=8"}) {
    for (const char* way : {"seed=0", "batch.max_nodes=300", "sampler=neighbor", "data.transforms=normalize_rows",
                            "data.transforms=reverse_cuthill_mckee"}) {
      const Config config = bags.job({first, way, "train.precision=float64", "model.input_dropout=0.3"});
      EXPECT_LT(relative_error(first_gradient(Trainer(config)), first_gradient(Trainer(config, dense))), 1e-6)
          << first << ' ' << way;
    }
  }
}

TEST(SparseFeatures, TrainAndPredictInLessThanTheirDenseSize) {
  const BagsOfWords bags;
  const Config config = bags.job({"memory.budget=4MiB", "train.epochs=2", "output=" + (bags.folder / "run").string()});
  const fs::path run = train(config, {.progress = false}).directory;
  const Predictions of_dense = predict(run, read_dataset(bags.path), {.overrides = {"memory.budget=256MiB"}});
  EXPECT_LT(relative_error(predict(run, bags.path).values, of_dense.values), 1e-5);
}

TEST(SparseFeatures, ARunThatBeganOnTheirDenseFormKnowsThemAgain) {
  const BagsOfWords bags;
  const Dataset sparse = load_lean_dataset(bags.job({}).data);
  const std::string of_dense = fingerprint_of(read_dataset(bags.path));
  EXPECT_NE(fingerprint_of(sparse), of_dense);
  EXPECT_TRUE(is_of_dense_form(of_dense, sparse));
  EXPECT_FALSE(is_of_dense_form(std::string(of_dense.size(), '0'), sparse));
}

TEST(SparseFeatures, ALayerThatNeedsThemDenseSaysSo) {
  const BagsOfWords bags;
  const Config config = bags.job({"model.layers.0.type=gin"});
  const Warnings warnings;
  const Tensor gradient = first_gradient(Trainer(config));
  EXPECT_THAT(warnings.text(), Mentions("sparse features dense", "embedding"));
  EXPECT_LT(relative_error(gradient, first_gradient(Trainer(config, read_dataset(bags.path)))), 1e-5);
}

TEST_F(OnAGpu, SparseFeaturesGiveTheLossesOfTheCpu) {
  const BagsOfWords bags;
  for (const char* way : {"model.input_dropout=0.3", "batch.max_nodes=300", "sampler=neighbor"})
    expect_cpu_losses(bags.job({way}));
}

}  // namespace
}  // namespace graphfit::test
