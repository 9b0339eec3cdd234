#include "graphfit/nn/layers/gps.h"

#include "graphfit/nn/dropout.h"
#include "graphfit/nn/layers/gin.h"
#include "graphfit/nn/layers/linear.h"
#include "graphfit/nn/norms.h"
#include "nn/residual.h"
#include "nn/whole_graph_attention.h"

namespace graphfit {

Gps::Gps(const Dims& dims, const Options& options) {
  const int64_t width = dims.out;
  Dims inner = dims;
  inner.in = width;
  const auto local = options.local.value_or(dims.edge > 0 ? recipe<Gine>("gine") : recipe<Gin>("gin")).make(inner);

  const auto add_dropout = [&](const std::string& name) {
    if (options.dropout > 0) add_link(name + "_dropout", std::make_shared<Dropout>(options.dropout));
  };
  const auto end_branch = [&](const std::string& name) {
    add_dropout(name);
    add_link(Reach::row, add_kept);
    if (options.norm != Norm::none) add_link(name + "_norm", make_norm(options.norm, width));
  };

  if (dims.in != width) add_link("input", std::make_shared<LinearLayer>(dims));
  add_link(Reach::row, keep_nodes);  // for the attention
  add_link(Reach::row, keep_nodes);
  add_link("local", local);
  end_branch("local");

  add_link(Reach::row, [](const Graph& /*graph*/, State& state) { std::swap(state.node, state.kept.back()); });
  add_link(Reach::row, keep_nodes);
  add_link("attention", std::make_shared<WholeGraphAttention>(width, options.heads));
  end_branch("attention");
  add_link(Reach::row, add_kept);

  add_link(Reach::row, keep_nodes);
  add_link("widen", std::make_shared<LinearLayer>(Dims{.in = width, .out = 2 * width}));
  add_link(Reach::row, [](const Graph& /*graph*/, State& state) { state.node = state.node.relu(); });
  add_dropout("hidden");
  add_link("narrow", std::make_shared<LinearLayer>(Dims{.in = 2 * width, .out = width}));
  end_branch("mlp");
}

}  // namespace graphfit
