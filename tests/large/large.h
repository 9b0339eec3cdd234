#pragma once

#include "graphfit/graphfit.h"
#include "support/checks.h"
#include "support/graphs.h"

namespace graphfit::test {

/// One directed graph with loops, duplicates, a hub, isolated nodes, and every kind of column.
inline Dataset lone_dataset(int64_t nodes = 60, int64_t edges = 200) {
  at::manual_seed(0);
  const Graph graph = random_graph(nodes, edges, 0, /*hub_edges=*/12);
  DatasetBuilder builder;
  builder.add_numeric(Level::node, "x", at::randn({nodes, 10}));
  builder.add_categorical(Level::node, "label", at::randint(3, {nodes}));
  builder.add_numeric(Level::edge, "weight", at::rand({graph.num_edges()}) + 0.5);
  builder.add_categorical(Level::edge, "type", at::randint(3, {graph.num_edges()}));
  builder.add_numeric(Level::edge, "e", at::randn({graph.num_edges(), 2}));
  builder.add_categorical(Level::edge, "label", at::randint(2, {graph.num_edges()}));
  return std::move(builder).build(graph.incoming().indices, graph.edge_targets(), nodes);
}

/// What one step leaves behind.
struct Stepped {
  Stepped(const ModelOptions& options, const PreparedData& data, const Step& step, at::ScalarType dtype = at::kDouble,
          at::Device device = at::kCPU) {
    const auto model = std::make_shared<Model>(options, data.shape);
    model->set_bfloat16(dtype == at::kBFloat16);
    if (model->is_bfloat16()) dtype = at::kFloat;
    model->to(device, dtype);
    const auto loss = default_loss(data.schema.task).make(data.schema);
    Executor executor(model, [&](const Tensor& given, const Pack& pack) { return (*loss)(given, pack); }, 7);
    result = executor.accumulate(step);
    gradient = flat_gradient(*model).cpu();
    std::vector<Tensor> parts{at::ones({1}, dtype)};
    for (const Tensor& buffer : model->buffers()) parts.push_back(buffer.cpu().flatten());
    buffers = at::cat(parts);
    parts.clear();
    executor.infer(step, [&](const Tensor& own, const Pack& /*pack*/) { parts.push_back(own.cpu()); });
    outputs = at::cat(parts);
    is_exact = executor.is_exact();
  }

  void expect_same_as(const Stepped& whole, double tolerance = 1e-9) const {
    EXPECT_LT(relative_error(gradient, whole.gradient), tolerance);
    EXPECT_LT(relative_error(buffers, whole.buffers), tolerance);
    EXPECT_NEAR(result.loss, whole.result.loss, tolerance * std::abs(whole.result.loss));
    EXPECT_TRUE(is_exact);
  }

  StepResult result;
  Tensor gradient;
  Tensor buffers;
  Tensor outputs;  ///< in evaluation
  bool is_exact;
};

inline Step first_step(const std::shared_ptr<const Examples>& examples, const BatchOptions& batch = {}) {
  return Loader(examples, nullptr, batch).epoch(1)[0];
}

}  // namespace graphfit::test
