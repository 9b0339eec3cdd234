#include "ops/shortcuts.h"

#include <ATen/ATen.h>

#include "core/fail.h"
#include "core/tensors.h"
#include "core/threads.h"
#include "graph/block.h"
#include "graph/sparse_rows.h"
#include "graph/storage.h"
#include "graphfit/graph/features.h"
#include "graphfit/ops/affine.h"
#include "graphfit/ops/message_passing.h"
#include "kernels/dropout_bits.h"
#include "ops/dense_product.h"
#include "ops/device_switch.h"
#include "ops/dropout_mask.h"
#include "ops/first_order.h"
#include "ops/saved_value.h"
#include "ops/source_table.h"
#include "ops/sparse_matrix.h"

namespace graphfit {
namespace {

/// With no nodes where the dense product is faster.
Graph sparse_features(const Graph& on_cpu) {
  constexpr int64_t zeros_for_each_entry = 8;
  const Tensor x = on_cpu.attribute(Level::node, attribute::numeric).contiguous();
  const int64_t entries = x.count_nonzero().item<int64_t>();
  if (entries * zeros_for_each_entry >= x.numel() ||
      index_type_for(std::max(x.size(0), x.size(1)), entries) != at::kInt)
    return {};
  const Tensor places = x.view(-1).nonzero().view(-1);
  const Tensor offsets = at::searchsorted(places, at::arange(x.size(0) + 1).mul_(x.size(1)), /*out_int32=*/true);
  return matrix_graph({offsets, (places % x.size(1)).to(at::kInt)}, x.size(1), {{attribute::weight, x.take(places)}});
}

/// bool [entries] What `dropout` would keep of the dense matrix.
Tensor kept_entries(const Csr& rows, const Mask& mask) {
  Tensor is_kept = at::empty({rows.indices.numel()}, at::kBool);
  const auto out = elements<bool>(is_kept);
  const auto keys = elements<const int64_t>(mask.row_keys);
  visit_index(rows.indices, [&]<class Index>(Index) {
    const auto offsets = elements<const Index>(rows.offsets);
    const auto columns = elements<const Index>(rows.indices);
    for (size_t row = 0; row < keys.size(); ++row) {
      const uint64_t seed = kernels::dropout_row_seed(mask.key.bits(), keys[row]);
      for (Index i = offsets[row]; i < offsets[row + 1]; ++i)
        out[i] = kernels::dropout_bits(seed, columns[i]) >= mask.threshold();
    }
  });
  return is_kept;
}

/// `weight.t()`. LibTorch is slow to copy such a view, and to add its gradient.
Tensor transposed_weight(const Tensor& weight) {
  if (!has_own_product(weight)) return weight.t();
  return FirstOrderOp{.name = "transpose",
                      .forward = [](const std::vector<Tensor>& in) { return transposed_copy(in[0]); },
                      .backward = [](const Backward& pass) { return std::vector{transposed_copy(pass.grad)}; },
                      .composed = [](const std::vector<Tensor>& in) { return in[0].t(); }}({weight});
}

SparseMatrix selection_of(const Tensor& rows, int64_t table_rows) {
  return {matrix_graph({at::arange(rows.numel() + 1, rows.options()), rows}, table_rows)};
}

/// On a GPU, LibTorch adds the gradients of `index_select` by atomics, and those of `embedding` if the table is small.
struct OrderedLookUp : torch::autograd::Function<OrderedLookUp> {
  static Tensor forward(AutogradContext* context, const Tensor& table, const Tensor& rows) {
    context->save_for_backward({rows});
    save_value(context, table.size(0));
    return table.index_select(0, rows);
  }

  static variable_list backward(AutogradContext* context, const variable_list& grads) {
    return {summed_by_row(widened(grads[0]), context->get_saved_variables()[0], saved_value<int64_t>(context)),
            Tensor()};
  }
};

struct SourcesAndTargets : torch::autograd::Function<SourcesAndTargets> {
  static variable_list forward(AutogradContext* /*context*/, const Tensor& x, int64_t targets) {
    return {x.alias(), x.narrow(0, 0, targets)};
  }

  static variable_list backward(AutogradContext* /*context*/, const variable_list& grads) {
    const Tensor all = at::GradMode::is_enabled() ? grads[0].clone() : grads[0];
    all.narrow(0, 0, grads[1].size(0)).add_(grads[1]);
    return {all, Tensor()};
  }
};

}  // namespace

// A pack or a block lasts for one step, so nothing would be reused.
bool are_lasting_features(const Graph& graph, const Tensor& x) {
  const Graph::Storage& storage = graph.storage();
  return !x.requires_grad() && !storage.origin && !storage.positions.defined() && graph.num_graphs() == 1 &&
         x.size(-1) == feature_width(graph, attribute::numeric) &&
         x.is_same(graph.attribute(Level::node, attribute::numeric));
}

Tensor reusing_if_constant(const Graph& graph, const Tensor& x, std::string_view name,
                           const std::function<Tensor()>& compute) {
  // Backward would keep the result anyway, so in training it takes no more memory.
  const std::scoped_lock lock(graph.storage().cache_mutex);
  if (!are_lasting_features(graph, x) || !(at::GradMode::is_enabled() || graph.storage().cache.contains(name)))
    return compute();
  return cached_on(graph, name, compute);
}

Tensor map_nodes(const Graph& graph, const Tensor& x, const Tensor& weight) {
  if (!are_lasting_features(graph, x) || x.scalar_type() != weight.scalar_type() || x.dim() != 2 ||
      x.size(1) != weight.size(1))
    return affine(x, weight);
  const Graph sparse = graph.cached_graph("graphfit.sparse_features", sparse_features);
  if (sparse.num_targets() == 0) return affine(x, weight);
  return multiply({sparse}, transposed_weight(weight), sparse.attribute(Level::edge, attribute::weight));
}

Tensor map_sparse_features(const Graph& graph, const Tensor& weight, double dropout, RandomKey key) {
  const Graph matrix = graph.cached_graph("graphfit.sparse_rows", [](const Graph& on_cpu) {
    const SparseRows x = SparseRows::of(on_cpu, attribute::numeric).value().compact();
    const at::ScalarType index = index_type_for(x.rows(), x.values.numel());
    const Tensor offsets = at::constant_pad_nd(x.spans.select(1, 0), {0, 1}, x.values.numel());
    return matrix_graph({offsets.to(index), x.columns.to(index)}, x.width, {{attribute::weight, x.values}});
  });
  const Tensor values = matrix.attribute(Level::edge, attribute::weight).to(weight.scalar_type());
  if (dropout == 0) return multiply({matrix}, weight.t(), values);
  const Mask mask{dropout, graph.to(at::kCPU).keys(Level::node), key};
  const Tensor is_kept = transfer(kept_entries(matrix.to(at::kCPU).incoming(), mask), graph.device());
  return multiply({matrix}, weight.t(), (values * is_kept).mul_(mask.kept_scale()));
}

Tensor sum_with_own(const Graph& graph, const Tensor& x, double own) {
  if (must_widen(x)) return sum_with_own(graph, widened(x), own);
  check_stored("spmm", x, graph.num_sources(), "source", graph.device());
  if (has_source_table(graph)) return multiply_table(graph, x, adjacency_with_own(whole_of(graph), x, own));
  return multiply(adjacency_with_own(graph, x, own), x);
}

SparseMatrix adjacency_with_own(const Graph& graph, const Tensor& x, double own) {
  return {.graph = graph, .diagonal = at::full({graph.num_targets()}, own, real_options(x))};
}

SparseMatrix over_whole_graph(const SparseMatrix& of_block) {
  const Csr& own = of_block.graph.incoming();
  const Graph::Storage::Origin& origin = of_block.graph.storage().origin.value();
  Tensor columns = at::empty_like(own.indices);
  const auto nodes = elements<const int64_t>(origin.nodes.indices);
  const auto sources = elements<const int32_t>(own.indices);
  const auto out = elements<int32_t>(columns);
  share_range(std::ssize(out), 1 << 14, [&](int64_t first, int64_t end) {
    for (int64_t i = first; i < end; ++i) out[i] = static_cast<int32_t>(nodes[sources[i]]);
  });
  return {.graph = matrix_graph({own.offsets, columns}, origin.whole.num_nodes()), .row_scale = of_block.row_scale};
}

Tensor checked_rows(const Tensor& table, const Tensor& rows) {
  Tensor listed = rows.contiguous();
  const int64_t count = table.size(0);
  for (const int64_t row : elements<const int64_t>(listed)) {
    if (row < 0 || row >= count) fail("the token {} lies outside the vocabulary of {}.", row, count);
  }
  return listed;
}

std::pair<Tensor, Tensor> distinct_rows(const Tensor& table, const Tensor& rows) {
  const Tensor listed = checked_rows(table, rows);
  const BlockNumbering numbering = number_block(table.size(0), {}, elements<const int64_t>(listed));
  return {to_tensor(numbering.nodes), to_tensor(numbering.sources).to(at::kLong)};
}

Tensor look_up_rows(const Tensor& table, const Tensor& rows) {
  if (!rows.is_cpu()) return OrderedLookUp::apply(table, rows);
  return multiply(selection_of(checked_rows(table, rows), table.size(0)), widened(table));
}

Tensor summed_by_row(const Tensor& values, const Tensor& rows, int64_t table_rows) {
  return multiply(selection_of(rows.contiguous(), table_rows).transposed(), values);
}

Tensor select_rows(const Tensor& table, const Tensor& rows) {
  return rows.is_cpu() ? table.index_select(0, rows) : look_up_rows(table, rows);
}

Tensor embed(const Tensor& table, const Tensor& ids) {
  return ids.is_cpu() ? at::embedding(table, ids) : look_up_rows(table, ids);
}

std::pair<Tensor, Tensor> sources_and_targets(const Graph& graph, const Tensor& x) {
  if (graph.num_targets() == x.size(0) || !x.requires_grad() || !at::GradMode::is_enabled())
    return {x, target_rows(graph, x)};
  const variable_list both = SourcesAndTargets::apply(x, graph.num_targets());
  return {both[0], both[1]};
}

}  // namespace graphfit
