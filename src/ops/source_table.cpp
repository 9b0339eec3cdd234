#include "ops/source_table.h"

#include <ATen/ATen.h>

#include "core/threads.h"
#include "graph/storage.h"
#include "kernels/cpu/kernels.h"
#include "ops/first_order.h"

namespace graphfit {

Graph with_source_table(const Graph& rows, SourceTable table) {
  auto storage = copy_structure(rows);
  storage->attributes = rows.attributes();
  storage->source_table = std::make_shared<SourceTable>(std::move(table));
  return Graph(std::move(storage));
}

bool has_source_table(const Graph& graph) { return graph.storage().source_table != nullptr; }

const Graph& whole_of(const Graph& chunk) { return chunk.storage().source_table->whole; }

Tensor multiply_table(const Graph& chunk, const Tensor& own_rows, const SparseMatrix& of_whole, const Tensor& weight) {
  const std::shared_ptr<const SourceTable> table = chunk.storage().source_table;
  const int64_t first = chunk.storage().origin.value().nodes.first;
  const int64_t end = first + chunk.num_targets();
  const auto forward = [=](const std::vector<Tensor>& in) {
    if (!table->values.is_contiguous()) return at::zeros(in[0].sizes(), at::kFloat);
    Tensor y = at::empty(in[0].sizes(), at::kFloat);
    const kernels::Spmm args = of_whole.product_with(table->values, weight);
    share_range(end - first, (1 << 14) / args.width + 1, [&, rows = y.data_ptr<float>()](int64_t from, int64_t to) {
      kernels::cpu::run(args, first + from, first + to, rows + from * args.width);
    });
    return y;
  };
  // Each thread adds to a range of the table of its own, in the order of the edges.
  const auto backward = [=](const Backward& pass) {
    const Tensor sums = table->gradient();
    if (!sums.defined()) return std::vector<Tensor>(1);
    kernels::Spmm args = of_whole.product_with(pass.grad, weight);
    args.y = sums.data_ptr();
    const int64_t parts = std::clamp<int64_t>(chunk.num_edges() * args.width >> 16, 1, op_threads());
    share_tasks(parts, [&](int64_t part) {
      kernels::cpu::add_transposed(args, first, end, sums.size(0) * part / parts, sums.size(0) * (part + 1) / parts);
    });
    return std::vector<Tensor>(1);
  };
  return FirstOrderOp{"a streamed sum", forward, backward, /*keeps_inputs=*/false}({own_rows});
}

}  // namespace graphfit
