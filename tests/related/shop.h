#pragma once

// A made-up shop in five tables, with times that are whole days, so that many rows share one.

#include "core/text.h"
#include "support/graphs.h"
#include "support/jobs.h"
#include "support/tables.h"

namespace graphfit::test {

/// A table as cells, whose rows a test may change.
struct Sheet {
  std::string header;
  std::vector<std::vector<std::string>> rows{};

  std::string text() const {
    return lines_of(header, static_cast<int>(rows.size()),
                    [&](int row) { return fmt::to_string(fmt::join(rows[row], ",")); });
  }
};

struct Shop {
  static constexpr int days = 40;

  explicit Shop(uint64_t seed = 0) : random(RandomKey(seed)) {
    for (int i = 0; i < 12; ++i)
      customers.rows.push_back({fmt::format("c{}", i), number(60), one_of({"north", "south"})});
    for (int i = 0; i < 6; ++i)
      products.rows.push_back({std::to_string(i), one_of({"a red mug", "a blue pen", "a red pen"})});
    for (int i = 0; i < 160; ++i) orders.rows.push_back(order(random.below(days)));
    for (int i = 0; i < 50; ++i) returns.rows.push_back({fmt::format("o{}", random.below(160)), number(9)});
    for (int i = 0; i < 40; ++i) follows.rows.push_back({customer(), customer(), number(days)});
    for (int day = 4; day < days; day += 4) {
      for (int i = 0; i < 12; ++i)
        asked.rows.push_back({fmt::format("c{}", i), std::to_string(day), number(2), part_on(day)});
    }
  }

  static std::string part_on(int64_t day) { return day < 24 ? "train" : day < 30 ? "val" : "test"; }
  std::string number(int64_t bound) { return std::to_string(random.below(bound)); }
  std::string one_of(const std::vector<std::string>& words) { return words[random.below(std::ssize(words))]; }
  std::string customer() { return "c" + number(12); }
  std::vector<std::string> order(int64_t day) {
    return {
        fmt::format("o{}", next_order++), customer(), number(6),   "k" + number(20), std::to_string(day), number(500),
        one_of({"web", "app"}),           number(2),  part_on(day)};
  }

  Files files() const {
    return {{"customers.csv", customers.text()}, {"products.csv", products.text()}, {"orders.csv", orders.text()},
            {"returns.csv", returns.text()},     {"follows.csv", follows.text()},   {"asked.csv", asked.text()}};
  }

  RandomStream random;
  int next_order = 0;
  Sheet customers{"customer_id,age,region"};
  Sheet products{"product_id,description"};
  Sheet orders{"order_id,customer_id,product_id,card_id,day,amount,channel,is_fraud,split"};
  Sheet returns{"order_id,reason"};
  Sheet follows{"follower,followed,day"};
  Sheet asked{"customer_id,day,label,split"};
};

/// The tables, with or without their times. No file has the cards.
inline std::string shop_tables(bool with_times = true) {
  const auto time = [&](const char* text) { return with_times ? text : ""; };
  return fmt::format(
      "tables: {{customers: {{key: customer_id}}, products: {{key: product_id, features: []}}, "
      "orders: {{key: order_id, links: {{customer_id: customers, product_id: products, card_id: cards}}{}}}, "
      "returns: {{links: {{order_id: orders}}{}}}, "
      "follows: {{links: {{follower: customers, followed: customers}}, edge: [follower, followed]{}}}}}",
      time(", time: day"), time(", time: {from: order_id}"), time(", time: day"));
}

inline const std::string about_customers = ", examples: {table: customers, file: asked.csv, time: day}";
inline const std::string about_orders = ", examples: orders, target: is_fraud";

/// Two hops in float64. `data` has the keys beside the path.
inline Config shop_job(const fs::path& path, const std::string& data, const std::vector<std::string>& overrides = {}) {
  return parse_config(fmt::format(R"(
device: cpu
data: {{path: '{}', {}}}
task: node_classification
model: {{layers: [{{type: sage, width: 8, repeat: 2}}], activation: gelu}}
sampler: {{type: neighbor, fanout: 3}}
batch: {{size: 32}}
optimizer: {{type: adam, lr: 0.01, eps: 1e-3}}
train: {{epochs: 1, precision: float64}}
)",
                                  path.string(), data),
                      overrides, test_registry());
}

/// A trained model's outputs for the test questions of some data, by their names.
inline std::map<std::string, Tensor> answers_on(const Trainer& trainer, const Files& files) {
  const Scratch folder(files);
  DataOptions options = trainer.config().data;
  options.path = folder.path();
  const PreparedData data = prepare(load_dataset(options), options, trainer.data().schema);
  NeighborOptions neighbors = trainer.config().sampler.options<NeighborSampler>()->neighbors;
  neighbors.fanout.resize(trainer.model().hops(), int64_t{neighbors.fanout[0]});
  const std::shared_ptr<const Examples> examples = sample_neighbors(data.test, neighbors);
  std::map<std::string, Tensor> answers;
  for (const Step& step : Loader(examples, nullptr, {.size = 7}).epoch(0)) {
    trainer.executor().infer(step, [&](const Tensor& outputs, const Pack& pack) {
      for (int64_t row = 0; const Draw& draw : pack.draws)
        answers[examples->name(draw.example)] = outputs[row++].clone();
    });
  }
  return answers;
}

}  // namespace graphfit::test
