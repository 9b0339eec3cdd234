#include "graphfit/nn/layers/sage.h"

#include <torch/csrc/autograd/autograd.h>

#include "core/tensors.h"
#include "graphfit/ops/message_passing.h"
#include "nn/parts.h"
#include "ops/affine_pairs.h"
#include "ops/first_order.h"
#include "ops/mapped_sums.h"
#include "ops/recurrence.h"
#include "ops/rounding.h"
#include "ops/shortcuts.h"
#include "ops/source_table.h"

namespace graphfit {
namespace {

/// The targets by falling degree. Those that still have a t-th source are then a prefix.
Tensor by_falling_degree(const Graph& graph) {
  return graph.cached("graphfit.by_falling_degree", [](const Graph& on_cpu) {
    return at::diff(on_cpu.incoming().offsets).argsort(/*stable=*/true, 0, /*descending=*/true);
  });
}

/// For each t, how many targets have a t-th source.
std::vector<int64_t> targets_by_turn(const Graph& graph) {
  const Tensor counts = at::bincount(at::diff(graph.to(at::kCPU).incoming().offsets));
  return to_vector<int64_t>((graph.num_targets() - counts.cumsum(0)).slice(0, 0, -1));
}

/// Each target's first edge, then each one's second, and so on.
Tensor edges_by_turn(const Graph& graph) {
  return graph.cached("graphfit.edges_by_turn", [](const Graph& on_cpu) {
    const auto firsts = to_vector<int64_t>(on_cpu.incoming().offsets.index_select(0, by_falling_degree(on_cpu)));
    std::vector<int64_t> edges;
    int64_t turn = 0;
    for (const int64_t targets : targets_by_turn(on_cpu)) {
      for (const int64_t first : std::span(firsts).first(targets)) edges.push_back(first + turn);
      ++turn;
    }
    return to_tensor(edges);
  });
}

/// Where each target's last edge lies in that order; past the end if it has none.
Tensor last_turns(const Graph& graph) {
  return graph.cached("graphfit.last_turns", [](const Graph& on_cpu) {
    const Tensor places = at::constant_pad_nd(edges_by_turn(on_cpu).argsort(), {0, 1}, on_cpu.num_edges());
    const Tensor offsets = on_cpu.incoming().offsets.to(at::kLong);
    return places.index_select(0, (offsets.slice(0, 1) - 1).masked_fill_(at::diff(offsets).eq(0), on_cpu.num_edges()));
  });
}

/// The state after each turn. It is one node for autograd, whose nodes lie outside the budget: a hub has many turns.
Tensor lstm_states(const Tensor& inputs, const Tensor& weight, const std::vector<int64_t>& turns) {
  if (turns.empty()) return inputs.narrow(1, 0, weight.size(1));
  const auto fused = [turns, rounding = RoundingScope::current()](const std::vector<Tensor>& own) {
    const RoundingScope as_in_forward(rounding);
    return recurrence(Cell::lstm, own[0], own[1], own[1].new_zeros({own[1].size(0)}), turns);
  };
  const auto backward = [fused](const Backward& pass) {
    const at::AutoGradMode with_gradients(true);
    const std::vector<Tensor> leaves{pass.inputs[0].detach().requires_grad_(),
                                     pass.inputs[1].detach().requires_grad_()};
    return torch::autograd::grad({fused(leaves)}, leaves, {pass.grad});
  };
  const auto composed = [turns](const std::vector<Tensor>& own) {
    std::vector<Tensor> states;
    Tensor cell = own[1].new_zeros({turns[0], own[1].size(1)});
    Tensor hidden = cell;
    for (const Tensor& input : own[0].split_with_sizes(turns)) {
      const int64_t going = input.size(0);
      std::tie(hidden, cell) =
          lstm_update(input + at::linear(hidden.slice(0, 0, going), own[1]), cell.slice(0, 0, going));
      states.push_back(hidden);
    }
    return at::cat(states);
  };
  return FirstOrderOp{.name = "sage", .forward = fused, .backward = backward, .composed = composed}({inputs, weight});
}

}  // namespace

Sage::Sage(const Dims& dims, const Options& options)
    : self_(register_module("self", Linear(dims.in, dims.out))),
      neighbors_(register_module("neighbors", linear_without_bias(dims.in, dims.out))),
      reduce_(options.reduce) {
  if (reduce_ != Reduction::lstm) return;
  lstm_input_ = register_module("lstm_input", Linear(dims.in, 4 * dims.in));
  lstm_hidden_ = register_module("lstm_hidden", linear_without_bias(dims.in, 4 * dims.in));
}

// A sum or mean commutes with the linear map, so it takes the narrower side.
bool Sage::maps_first(const Graph& graph) const {
  const int64_t in = neighbors_->options.in_features();
  const int64_t out = neighbors_->options.out_features();
  constexpr int64_t products_per_read = 8;  // a block has more sources than targets, and each would be mapped
  return sums() && !has_source_table(graph) &&
         (graph.num_sources() - graph.num_targets()) * in * out <
             products_per_read * (graph.num_edges() + 1) * (in - out);
}

bool Sage::fuses(const Graph& graph, const Tensor& x) const {
  return sums() && !maps_first(graph) && can_map_sums(graph, x, {neighbors_->weight, self_->bias, self_->weight}) &&
         !are_lasting_features(graph, x);
}

Tensor Sage::forward(const Graph& graph, const Tensor& x) {
  if (is_input_mapped_) {
    const std::vector<Tensor> halves = x.chunk(2, 1);  // for the neighbours, and for the node itself
    return spmm(graph, halves[0], static_cast<Reduce>(reduce_)) + target_rows(graph, halves[1]) + self_->bias;
  }
  const auto reduced = [&](const Tensor& rows) {
    return reduce_ == Reduction::lstm ? reduce_by_lstm(graph, rows) : spmm(graph, rows, static_cast<Reduce>(reduce_));
  };
  if (fuses(graph, x)) {
    return map_sums(scaled_for(static_cast<Reduce>(reduce_), {graph}, at::kFloat), x,
                    {neighbors_->weight, self_->bias, self_->weight});
  }
  const auto [sources, targets] = sources_and_targets(graph, x);
  if (maps_first(graph))
    return add_affine(reduced(map_nodes(graph, sources, neighbors_->weight)), targets, self_->weight, self_->bias);
  const Tensor pooled = reduce_ == Reduction::lstm
                            ? reduced(sources)
                            : reusing_if_constant(graph, sources, "graphfit.sage_of_features." + name_of(reduce_),
                                                  [&reduced, all = sources] { return reduced(all); });
  return add_affine(neighbors_(pooled), targets, self_->weight, self_->bias);
}

Tensor Sage::reduce_by_lstm(const Graph& graph, const Tensor& x) {
  const Tensor inputs = gather_source(graph, lstm_input_(x)).index_select(0, edges_by_turn(graph));
  const Tensor& weight = lstm_hidden_->weight;
  const Tensor states = lstm_states(inputs.to(weight.scalar_type()), weight, targets_by_turn(graph));
  return at::constant_pad_nd(states, {0, 0, 0, 1}).index_select(0, last_turns(graph));
}

}  // namespace graphfit
