// The manual's code is compiled, its configs train, and its links lead somewhere.

#include <graphfit/graph/boost_graph.h>
#include <graphfit/graph/from_boost.h>
#include <graphfit/testing/check_layer.h>
// The adaptor comes first.
#include <boost/graph/adjacency_list.hpp>
#include <boost/graph/dijkstra_shortest_paths.hpp>
#include <regex>

#include "core/text.h"
#include "edge_conv.h"
#include "pretrained/tiny_bert.h"
#include "support/graphs.h"
#include "support/tables.h"

namespace graphfit::test {
namespace {

namespace gf = graphfit;

std::vector<fs::path> manual_pages() {
  std::vector<fs::path> pages{source_path("README.md")};
  for (const auto& file : fs::directory_iterator(source_path("docs"))) {
    if (file.path().extension() == ".md") pages.push_back(file.path());
  }
  return pages;
}

std::vector<std::string> blocks_in(const fs::path& page, const std::string& language) {
  const std::string text = read_file(page);
  const std::string opening = "```" + language + "\n";
  std::vector<std::string> blocks;
  for (size_t start = text.find(opening); start != std::string::npos; start = text.find(opening, start)) {
    start += opening.size();
    blocks.push_back(text.substr(start, text.find("```", start) - start));
  }
  return blocks;
}

std::string without_spaces(std::string text) {
  std::erase_if(text, [](char letter) { return letter == ' ' || letter == '\n'; });
  return text;
}

TEST(Manual, EveryLineOfItsCodeIsCompiled) {
  std::string compiled;
  for (const char* file : {"tests/app/manual_test.cpp", "examples/edge_conv.h", "examples/custom_layer.cpp",
                           "examples/two_heads.h", "examples/survival.h"})
    compiled += without_spaces(read_file(source_path(file)));
  int blocks = 0;
  for (const fs::path& page : manual_pages()) {
    for (const std::string& block : blocks_in(page, "cpp")) {
      for (const std::string& line : split_text(block, '\n'))
        EXPECT_NE(compiled.find(without_spaces(line.substr(0, line.find("//")))), std::string::npos) << page << line;
      ++blocks;
    }
  }
  EXPECT_GE(blocks, 6);
}

TEST(Manual, ItsOwnLoopTrains) {
  const PreparedData data = all_for_training(collection_of({{9, 20}, {4, 3}}));
  const auto model = std::make_shared<Model>(model_of("gin", 8, 1), data.shape);
  const Tensor before = weights_of(*model).at("head.linear.bias").detach().clone();
  const BatchOptions batch;
  const auto sampler = std::make_shared<ShuffleSampler>(2);
  const uint64_t seed = 0;

  gf::Executor executor(model, gf::CrossEntropyLoss());
  gf::Adam optimizer(*model, {.lr = 0.003});
  const gf::Budget budget(executor, {.training = {data.train}, .batch = batch}, {.budget = "256MiB"});
  const gf::Loader loader(data.train, sampler, batch, seed, budget.training());
  for (const gf::Step& step : loader.epoch(1)) {
    executor.accumulate(step);
    optimizer.step();
  }
  EXPECT_FALSE(weights_of(*model).at("head.linear.bias").equal(before));
}

TEST(Manual, ItsHooksAreCalled) {
  const Config config = load_config(source_path("examples/node_classification.yaml"), {"train.epochs=2"});
  const Dataset dataset = load_dataset(config.data);

  struct GradientNorms : gf::Observer {
    void before_update(const gf::Trainer& trainer, const gf::StepReport& /*report*/) override {
      trainer.state()["last_norm"] = trainer.model().parameters().back().grad().norm();
    }
  } norms;
  gf::Trainer trainer(config, dataset);
  while (trainer.fit_epoch({&norms})) {
    const gf::Predictions embeddings = gf::predict(trainer, dataset, {.embeddings = true});
    EXPECT_EQ(embeddings.values.size(0), 240);
  }
  const gf::Summary summary = trainer.fit({&norms});
  EXPECT_GE(summary.best_epoch, 1);
  EXPECT_GT(trainer.state().at("last_norm").item<double>(), 0);
}

TEST(Manual, ItsBoostGraphFindsTheShortestPath) {
  struct City {
    float position = 0;
  };
  struct Road {
    double length = 0;
  };
  boost::adjacency_list<boost::vecS, boost::vecS, boost::directedS, City, Road> g(3);
  add_edge(0, 1, Road{2}, g);
  add_edge(1, 2, Road{3}, g);
  std::array<double, 3> distances{};
  double* out = distances.data();

  const gf::Graph graph = gf::from_boost(g, {.node = {{"x", gf::vertex_values(g, get(&City::position, g))}},
                                             .edge = {{"weight", gf::edge_values(g, get(&Road::length, g))}}});
  boost::dijkstra_shortest_paths(graph, 0, boost::weight_map(gf::edge_map<double>(graph, "weight")).distance_map(out));
  EXPECT_THAT(distances, ElementsAre(0, 2, 5));
}

TEST(Manual, ItsLayerPassesTheCheckAndItsRunPredicts) {
  ::testing::internal::CaptureStdout();
  for (const std::string& problem : graphfit::testing::check_layer(graphfit::recipe<EdgeConv>("edge_conv")))
    std::cout << problem << '\n';
  EXPECT_EQ(::testing::internal::GetCapturedStdout(), "");

  const Scratch folder;
  fs::copy(source_path("datasets/papers"), folder / "new-papers");
  const Config config =
      load_config(source_path("examples/node_classification.yaml"), {"train.epochs=1", "output=null"});
  const fs::path before = fs::current_path();
  fs::current_path(folder.path());
  train(config, {.name = "papers", .progress = false});
  const graphfit::Predictions predictions = graphfit::predict("runs/papers", "new-papers");
  predictions.save("predictions.csv");
  fs::current_path(before);
  EXPECT_THAT(read_file(folder / "predictions.csv"), HasSubstr("id,prediction"));
}

// Each block is given small data of the kind that it speaks of, and the keys that it leaves to the reader.
TEST(Manual, EveryConfigTrains) {
  const Scratch folder;
  write_tiny_bert(folder);
  std::string speeds = "a,b\n";
  std::string packages = "id,description,section\n";
  std::string molecules = "graph,smiles\n";
  std::string atoms = "graph,id\n";
  std::string bonds = "graph,source,target,order\n";
  std::string energies = "graph,energy\n";
  std::string elements = "graph,id,element\n";
  for (int row = 0; row < 100; ++row) {
    energies += fmt::format("{},{}\n", row, row * 0.1);
    elements += fmt::format("{0},0,C\n{0},1,O\n", row);
    speeds += fmt::format("{},{}\n", row % 7, row % 5);
    packages += fmt::format("{},a tool for {},{}\n", row, row % 2 == 0 ? "mail" : "games", row % 2);
    molecules += fmt::format("{},{}\n", row, row % 2 == 0 ? "CC" : "C=O");
    atoms += fmt::format("{0},0\n{0},1\n", row);
    bonds += fmt::format("{},0,1,{}\n", row, 1 + row % 2);
  }
  const std::string ratings =
      lines_of("user_id,item_id", 100, [](int i) { return fmt::format("{},{}", i % 20, i % 23); });
  for (const auto& [name, text] : Files{
           {"speeds.csv", speeds},
           {"payments/features.csv", lines_of("", 100, [](int i) { return fmt::format("{},{},0.{}", i, i % 7, i); })},
           {"payments/pairs.csv", "txId1,txId2\n0,1\n"},
           {"payments/classes.csv",
            lines_of("txId,class", 100,
                     [](int i) {
                       return fmt::format("{},{}", i, i % 5 == 0 ? "fraud" : i % 5 == 1 ? "unknown" : "legit");
                     })},
           {"payments.csv",
            lines_of("payment_id,paid_at,account_id,merchant_id,is_fraud", 100,
                     [](int i) { return fmt::format("{},{}-01-01,{},{},{}", i, 1920 + i, i % 7, i % 5, i % 2); })},
           {"messages.csv",
            lines_of("source,target,sent_at", 100, [](int i) { return fmt::format("{},{},{}", i % 7, 7 + i % 5, i); })},
           {"ratings.csv", ratings},
           {"store/ratings.csv", ratings},
           {"store/users.csv",
            lines_of("user_id,age,country", 20, [](int i) { return fmt::format("{},{},c{}", i, 20 + i, i % 3); })},
           {"store/items.csv",
            lines_of("item_id,price,title", 23, [](int i) { return fmt::format("{0},{0}.5,a pot of {0}", i); })},
           {"shop/customers.csv", "customer_id\n0\n1\n"},
           {"shop/products.csv", "product_id,price,brand\n0,2.5,a\n"},
           {"shop/orders.csv", "order_id,customer_id,placed_at\n0,1,1950-01-01\n"},
           {"shop/items.csv", "order_id,product_id\n0,0\n"},
           {"shop/churn.csv", lines_of("customer_id,asked_on,is_gone", 100,
                                       [](int i) { return fmt::format("{0},{1}-01-01,{0}", i % 2, 1920 + i); })},
           {"roads.csv", "0,1\n1,0\n"},
           {"packages/nodes.csv", packages},
           {"packages/edges.csv", "source,target\n0,2\n"},
           {"molecules/graphs.csv", energies},
           {"molecules/nodes.csv", elements},
           {"molecules/edges.csv", bonds},
           {"ogbg_molesol/graphs.csv", molecules},
           {"ogbg_molesol/nodes.csv", atoms},
           {"ogbg_molesol/edges.csv", bonds}})
    folder.write(name, text);
  const std::string shapes = "data={path: " + source_path("datasets/shapes").string() + "}";
  const std::string texts = "data={target: section, path: " + (folder / "packages").string() + "}";
  const std::map<std::string, std::vector<std::string>> completions{
      {"README", {shapes}},
      {"checkpoints", {shapes, "task=graph_classification", "model={}"}},
      {"data", {}},
      {"files", {"data.path=" + source_path("datasets/shapes").string(), "task=graph_classification", "model={}"}},
      {"large-graphs", {texts, "task=node_classification", "model={layers: [{type: sage, width: 8}, sage]}"}},
      {"models",
       {"data={target: smiles, types: {smiles: categorical}, path: " + (folder / "ogbg_molesol").string() + "}",
        "task=graph_classification"}},
      {"pretrained", {texts, "task=node_classification", "model.encoder.model=" + (folder / "model").string()}},
      {"ranking", {}},
      {"related", {}},
      {"scores",
       {"data={path: " + (folder / "payments/classes.csv").string() + ", target: class, missing: {class: [unknown]}}",
        "task=node_classification", "model={}"}},
      {"sequences", {}},
      {"tables", {"task=node_classification", "model={}"}},
      {"tasks", {}}};
  int trained = 0;
  for (const fs::path& page : manual_pages()) {
    for (const std::string& block : blocks_in(page, "yaml")) {
      SCOPED_TRACE(block);
      std::vector<std::string> overrides = completions.at(page.stem());
      overrides.insert(overrides.end(), {"train.epochs=1", "device=cpu"});
      EXPECT_NO_THROW(trained += Trainer(parse_config(block, overrides, builtins(), folder / "page")).fit().best_epoch);
    }
  }
  EXPECT_GE(trained, 9);
  for (const char* shipped : {"configs", "examples", "benchmarks/workloads"}) {
    for (const auto& file : fs::directory_iterator(source_path(shipped))) {
      if (file.path().extension() == ".yaml" && file.path().stem() != "noisy_labels") {
        EXPECT_NO_THROW(load_config(file, {}, test_registry())) << file.path();
      }
    }
  }
}

TEST(Manual, ItsLinksLeadSomewhere) {
  const std::regex link(R"(\]\(([^):#]*)#?([^):]*)\))");
  for (const fs::path& page : manual_pages()) {
    const std::string text = read_file(page);
    for (std::sregex_iterator found(text.begin(), text.end(), link); found != std::sregex_iterator(); ++found) {
      const fs::path target = found->length(1) == 0 ? page : page.parent_path() / found->str(1);
      EXPECT_TRUE(fs::exists(target)) << page << found->str();
      if (found->length(2) == 0) continue;
      std::string headings = lower_case(read_file(target));
      std::erase_if(headings, [](char letter) { return std::string_view("`,:'+").find(letter) != std::string::npos; });
      std::ranges::replace(headings, ' ', '-');
      EXPECT_NE(headings.find("#-" + found->str(2) + "\n"), std::string::npos) << page << found->str();
    }
  }
}

}  // namespace
}  // namespace graphfit::test
