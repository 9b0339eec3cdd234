#include "nn/typed/typed_input.h"

#include <numeric>

#include "core/fail.h"
#include "core/prefetch.h"
#include "core/tensors.h"
#include "core/threads.h"
#include "graph/on_gpu.h"
#include "graph/sparse_rows.h"
#include "graphfit/ops/affine.h"
#include "nn/parts.h"
#include "ops/grouped_affine.h"
#include "ops/sparse_matrix.h"

namespace graphfit {
namespace {

/// Null if the graph has none.
template <class T>
const T* node_values(const Graph& on_cpu, const char* name) {
  const Tensor values = on_cpu.attribute(Level::node, name);  // the graph keeps it
  return values.defined() ? values.const_data_ptr<T>() : nullptr;
}

template <class T>
const T* pool_values(const Graph& graph, const std::string& name) {
  return graph.attributes().pools.at(name).const_data_ptr<T>();
}

int64_t count_categories(const GraphTypes::NodeType& type) {
  return std::accumulate(type.categories.begin(), type.categories.end(), int64_t{0});
}

}  // namespace

TypedInput::TypedInput(std::shared_ptr<const GraphTypes> types, int64_t width) : types_(std::move(types)) {
  const int64_t ages = types_->has_ages ? age_scales : 0;
  const int64_t most = std::ranges::max(types_->nodes, {}, &GraphTypes::NodeType::numbers).numbers;
  std::vector<Tensor> numbers;
  int64_t categories = 0;
  for (const GraphTypes::NodeType& type : types_->nodes) {
    numbers.push_back(like_linear({width, std::max<int64_t>(ages + most, 1)}, ages + type.numbers + 1));
    categories += count_categories(type);
    matrices_.push_back(
        type.matrix == 0 ? Tensor()
                         : register_parameter(fmt::format("matrix{}", matrices_.size()), glorot({type.matrix, width})));
  }
  numbers_ = register_parameter("numbers", at::stack(numbers));
  bias_ = register_parameter("bias", like_linear({std::ssize(numbers), width}, width));
  // Small, since a category that training never saw counts as 0.
  if (categories > 0) categories_ = register_parameter("categories", like_linear({categories, width}, width));
}

Tensor TypedInput::gather_numbers(const Graph& on_cpu) const {
  constexpr int64_t ahead = 8;
  const int64_t width = numbers_.size(2);
  Tensor numbers = at::empty({on_cpu.num_nodes(), width}, at::kFloat);
  float* all = numbers.data_ptr<float>();
  const auto* rows = node_values<int32_t>(on_cpu, attribute::table_row);
  const auto* ages = node_values<float>(on_cpu, attribute::age);
  const auto* shows_label = node_values<bool>(on_cpu, attribute::shows_label);
  for (const RowRun& run : type_runs(on_cpu)) {
    const GraphTypes::NodeType& type = types_->nodes.at(run.group);
    const auto* table = pool_values<float>(on_cpu, table_pool::numbers(run.group));
    share_range(run.count, 2048, [&](int64_t first, int64_t end) {
      for (int64_t node = run.first + first; node < run.first + end; ++node) {
        prefetch_far(table + rows[std::min(node + ahead, run.first + end - 1)] * type.numbers);
        float* out = all + node * width;
        double recency = ages == nullptr ? 0 : std::exp(-static_cast<double>(ages[node]));
        for (int64_t scale = 0; types_->has_ages && scale < age_scales; ++scale) {
          if (recency < 1e-6) recency = 0;  // subnormal numbers would slow the products
          *out++ = static_cast<float>(recency);
          recency = (recency * recency) * (recency * recency);
        }
        const int64_t hidden = shows_label != nullptr && shows_label[node] ? 0 : type.label_numbers;
        std::fill(std::copy_n(table + rows[node] * type.numbers, type.numbers - hidden, out), all + (node + 1) * width,
                  0.0F);
      }
    });
  }
  return numbers;
}

Graph TypedInput::gather_categories(const Graph& on_cpu) const {
  const auto* rows = node_values<int32_t>(on_cpu, attribute::table_row);
  const auto* shows_label = node_values<bool>(on_cpu, attribute::shows_label);
  std::vector<int32_t> offsets{0};
  std::vector<int32_t> entries;
  for (const auto& [group, first, count] : type_runs(on_cpu)) {
    const GraphTypes::NodeType& type = types_->nodes.at(group);
    const int64_t columns = std::ssize(type.categories);
    const auto* table = pool_values<int32_t>(on_cpu, table_pool::categories(group));
    int64_t before_type = 0;
    for (const GraphTypes::NodeType& earlier : std::span(types_->nodes).first(group))
      before_type += count_categories(earlier);
    for (int64_t node = first; node < first + count; ++node) {
      const int64_t hidden = shows_label != nullptr && shows_label[node] ? 0 : type.label_categories;
      for (int64_t column = 0, before = before_type; column < columns - hidden; before += type.categories[column++]) {
        if (const int32_t code = table[rows[node] * columns + column]; code >= 0)
          entries.push_back(static_cast<int32_t>(before + code));
      }
      offsets.push_back(static_cast<int32_t>(entries.size()));
    }
  }
  return matrix_graph({to_tensor(offsets), to_tensor(entries)}, categories_.size(0));
}

Tensor TypedInput::map_matrix(const Graph& graph, const RowRun& run) const {
  const Tensor& weight = matrices_[run.group];
  const TensorMap& pools = graph.attributes().pools;
  const std::string name = fmt::format("graphfit.matrix_rows.{}", run.first);
  const auto rows_in = [&](const Tensor& table, const Graph& on_cpu) {
    const Tensor rows =
        on_cpu.attribute(Level::node, attribute::table_row).narrow(0, run.first, run.count).to(at::kLong);
    const int64_t first = rows.const_data_ptr<int64_t>()[0];
    return (rows.equal(at::arange(first, first + run.count)) ? Rows{.first = first, .count = run.count} : Rows{rows})
        .of(table);
  };
  if (const auto dense = pools.find(table_pool::matrix(run.group)); dense != pools.end()) {
    const Tensor x = graph.cached(name, [&](const Graph& on_cpu) { return rows_in(dense->second, on_cpu); });
    return affine(x.to(weight.scalar_type()), weight.t());
  }
  const Graph x = cached_graphs(graph, name, [&](const Graph& on_cpu) {
    const SparseRows own = SparseRows{rows_in(pools.at(table_pool::spans(run.group)), on_cpu),
                                      pools.at(table_pool::columns(run.group)), pools.at(table_pool::values(run.group))}
                               .compact();
    const Tensor offsets = at::constant_pad_nd(own.spans.select(1, 0), {0, 1}, own.values.numel());
    return std::vector{
        matrix_graph({offsets.to(at::kInt), own.columns}, weight.size(0), {{attribute::weight, own.values}})};
  })[0];
  return multiply({x}, weight, x.attribute(Level::edge, attribute::weight).to(weight.scalar_type()));
}

State TypedInput::forward(const Graph& graph, const State& /*state*/, Context& /*context*/) {
  if (!graph.attributes().pools.contains(table_pool::numbers(0)))
    fail("the model was made for related tables, but this graph does not come from any.");
  const RowRuns runs = type_runs(graph);
  const Tensor numbers =
      graph.cached("graphfit.typed_numbers", [&](const Graph& on_cpu) { return gather_numbers(on_cpu); });
  Tensor x = grouped_affine(numbers.to(numbers_.scalar_type()), runs, numbers_, bias_).to(numbers_.scalar_type());
  if (categories_.defined()) {
    const auto gather = [&](const Graph& on_cpu) { return std::vector{gather_categories(on_cpu)}; };
    x = multiply({cached_graphs(graph, "graphfit.typed_categories", gather)[0]}, categories_).add_(x);
  }
  if (std::ranges::none_of(runs, [&](const RowRun& run) { return matrices_[run.group].defined(); })) return {x};
  std::vector<Tensor> mapped;
  for (const RowRun& run : runs)
    mapped.push_back(matrices_[run.group].defined() ? map_matrix(graph, run) : x.new_zeros({run.count, x.size(1)}));
  return {at::cat(mapped).to(x.scalar_type()).add_(x)};
}

}  // namespace graphfit
