#include "support/checks.h"
#include "support/files.h"
#include "support/graphs.h"

namespace graphfit::test {
namespace {

const std::string minimal_config =
    "data: {path: graphs}\ntask: graph_classification\nmodel:\n  layers:\n    - {type: gin, width: 8}\n";

Config config_from(const std::string& text, const std::vector<std::string>& overrides = {}) {
  return load_config(Scratch().write("dd.yaml", text), overrides, test_registry());
}

/// From the file's name on.
std::string config_error(const std::string& text, const std::vector<std::string>& overrides = {}) {
  const std::string message = error_of([&] { config_from(text, overrides); });
  return message.starts_with('/') ? message.substr(message.find("dd.yaml")) : message;
}

TEST(Configs, AnUnknownKeyGivesItsPlaceAndTheNearestName) {
  EXPECT_EQ(config_error(minimal_config + "    - {type: gin, widht: 8}\n"),
            "dd.yaml:6:19: model.layers[1]: gin has no option \"widht\". Did you mean \"width\"?");
  EXPECT_EQ(config_error(minimal_config + "batch:\n  max_node: 5\n"),
            "dd.yaml:7:3: batch: unknown key \"max_node\". Did you mean \"max_nodes\"?");
  EXPECT_EQ(config_error("data: {path: x}\ntask: node_classification\nmodle: {}\n"),
            "dd.yaml:3:1: unknown key \"modle\". Did you mean \"model\"?");
}

TEST(Configs, ABadValueGivesItsPlaceAndTheRule) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"  dropout: 1.5", "dd.yaml:6:12: model.dropout: must be at least 0 and below 1, but got 1.5."},
      {"  norm: layre", "dd.yaml:6:9: model.norm: unknown value \"layre\". Did you mean \"layer\"?"},
      {"    - {type: gnc}", "dd.yaml:6:14: model.layers[1].type: unknown layer \"gnc\". Did you mean \"gcn\"?"},
      {"    - {width: 3}", "model.layers[1]: needs the key \"type\""},
      {"    - gcn\n    - gcn", "dd.yaml:6:7: model.layers[1]: needs a width"},
      {"train: {epochs: 2.5}", "train.epochs: must be a whole number"},
      {"train: {epochs: }", "train.epochs: has no value"},
      {"train: {epochs:3}", "space after each colon"},
      {"train: 5", "train: takes keys with values"},
      {"train: {monitor: val_acuracy}",
       "dd.yaml:6:18: train.monitor: unknown score \"val_acuracy\". Did you mean \"val_accuracy\"?"},
      {"batch: {size: 0}", "batch.size: must be at least 1"},
      {"batch: {size: full}", "Did you mean \"fill\"?"},
      {"optimizer: {lr: fast}", "optimizer.lr: must be a number"},
      {"device: gpu", "dd.yaml:6:9: device: unknown value"},
      {"seed: [1, 1]", "different numbers"},
      {"task: x", "dd.yaml:6:1: the key \"task\" is already set at"},
      {"\tseed: 1", "dd.yaml:6: is indented with a tab"},
      {"seed: [1", "is not valid YAML"},
      {"seed: &loop [*loop]", "nested too deeply"},
  };
  for (const auto& [line, message] : cases) EXPECT_THAT(config_error(minimal_config + line + "\n"), HasSubstr(message));
  EXPECT_THAT(config_error("task: node_classification\nmodel: {}\n"), HasSubstr("needs the key \"data\""));
  EXPECT_THAT(config_error("{}"), HasSubstr("needs the key \"data\""));
  EXPECT_THAT(config_error(minimal_config, {"data.split={train: 0.8, val: 0.3}"}), HasSubstr("sum to 1.1"));
}

TEST(Configs, OverridesReachListsAndShorthands) {
  const Config config = config_from(minimal_config + "optimizer: sgd\n",
                                    {"model.layers.0.width=32", "model.layers[1]={type: gcn}", "optimizer.momentum=0.5",
                                     "seed=[3, 4]", "batch.max_nodes=1e4"});
  EXPECT_EQ(config.model.layers[0].width, 32);
  EXPECT_EQ(config.model.layers[1].type.name(), "gcn");
  EXPECT_EQ(config.batch.max_nodes, 10000);
  EXPECT_THAT(config.seed, ElementsAre(3, 4));
  EXPECT_THAT(to_yaml(config), Mentions("type: sgd", "momentum: 0.5"));
  EXPECT_EQ(config_error(minimal_config, {"train.epoch=3"}),
            "override train.epoch=3: train: unknown key \"epoch\". Did you mean \"epochs\"?");
  EXPECT_THAT(config_error(minimal_config, {"model.layers.4.width=3"}), HasSubstr("a list of 1"));
  EXPECT_THAT(config_error(minimal_config, {"epochs"}), HasSubstr("key=value"));
}

TEST(Configs, PathsStartFromWhereTheyWereWritten) {
  const Scratch folder(
      {{"configs/a.yaml", minimal_config + "sampler: {type: weighted, weights: w.txt}\n"}, {"configs/w.txt", "1\n"}});
  const Config config = load_config(folder / "configs/a.yaml");
  EXPECT_EQ(config.data.path, folder / "configs/graphs");
  EXPECT_THAT(to_yaml(config), HasSubstr("file: " + (folder / "configs/w.txt").string()));
  EXPECT_EQ(load_config(folder / "configs/a.yaml", {"data.path=a: #b"}).data.path, fs::current_path() / "a: #b");
}

TEST(Configs, PartsOfASplitThatAreLeftOutShareTheRest) {
  EXPECT_THAT(to_yaml(config_from(minimal_config, {"data.split.train=0.6"})), Mentions("val: 0.2\n", "test: 0.2\n"));
  EXPECT_THAT(to_yaml(config_from(minimal_config, {"data.split={train: 0.7, test: 0.3}"})), HasSubstr("val: 0\n"));
  EXPECT_THAT(config_error(minimal_config, {"epochs=3"}), HasSubstr("Did you mean \"train.epochs\"?"));
}

TEST(Configs, MergeKeysShareOptions) {
  const Config config =
      config_from(minimal_config + "    - &wide {type: gcn, width: 64, repeat: 2}\n    - {<<: *wide, repeat: 3}\n");
  EXPECT_EQ(config.model.layers[2].width, 64);
  EXPECT_EQ(config.model.layers[2].repeat, 3);
}

TEST(Configs, EveryShippedConfigResolvesToItself) {
  int configs = 0;
  for (const char* folder : {"configs", "examples"}) {
    for (const auto& entry : fs::directory_iterator(source_path(folder))) {
      if (entry.path().extension() != ".yaml") continue;
      const std::string resolved = to_yaml(load_config(entry.path(), {}, test_registry()));
      EXPECT_EQ(to_yaml(config_from(resolved)), resolved) << entry.path();
      ++configs;
    }
  }
  EXPECT_GE(configs, 6);
}

TEST(Configs, OptionsBuiltInCppMeetTheSameRules) {
  EXPECT_THAT(error_of([] { Model(model_of("gcn", 0, 1), {}); }),
              HasSubstr("model.layers[0].width: must be at least 1"));
}

TEST(Configs, ANameRegistersOnce) {
  EXPECT_THAT(error_of([] { builtins().add<Gcn>("GCN"); }), HasSubstr("already registered"));
}

}  // namespace
}  // namespace graphfit::test
