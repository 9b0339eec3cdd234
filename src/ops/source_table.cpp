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
    const bool keeps = table->sums.defined();
    if (!table->values.is_contiguous() || (keeps && !table->sums.is_contiguous()))
      return at::zeros(in[0].sizes(), at::kFloat);
    Tensor y = at::empty(in[0].sizes(), at::kFloat);
    const kernels::Spmm args = of_whole.product_with(table->values, weight);
    const int64_t width = args.width;
    float* rows = y.data_ptr<float>();
    float* kept = keeps ? table->sums.data_ptr<float>() + first * width : nullptr;
    const int64_t cached_rows = (1 << 14) / width + 1;
    share_range(end - first, cached_rows, [&](int64_t begin, int64_t last) {
      for (int64_t row = begin; row < last; row += cached_rows) {
        const int64_t count = std::min(cached_rows, last - row);
        if (table->has_sums) {
          std::copy_n(kept + row * width, count * width, rows + row * width);
          continue;
        }
        kernels::cpu::run(args, first + row, first + row + count, rows + row * width);
        if (keeps) std::copy_n(rows + row * width, count * width, kept + row * width);
      }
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
