#include "graph/edge_list.h"

#include <ATen/ATen.h>

#include <boost/pending/disjoint_sets.hpp>
#include <numeric>

#include "core/fail.h"
#include "core/tensors.h"
#include "graph/storage.h"

namespace graphfit {
namespace {

void check_edge_index(const Tensor& edge_index, int64_t num_sources, int64_t num_targets) {
  if (edge_index.dim() != 2 || edge_index.size(0) != 2 ||
      (edge_index.scalar_type() != at::kInt && edge_index.scalar_type() != at::kLong)) {
    fail("edge_index must be an int32 or int64 tensor [2, edges], but got {} [{}].",
         c10::toString(edge_index.scalar_type()), fmt::join(edge_index.sizes(), ", "));
  }
  if (edge_index.size(1) == 0) return;
  const auto [lowest, highest] = at::aminmax(edge_index, 1);
  const std::vector<int64_t> bounds = to_vector<int64_t>(at::cat({lowest, highest}).to(at::kCPU, at::kLong));
  for (const auto& [row, role, count] : {std::tuple(0, "source", num_sources), std::tuple(1, "target", num_targets)}) {
    if (bounds[row] >= 0 && bounds[2 + row] < count) continue;
    fail("edge_index names the {0} {1}, but there are {2} {0} nodes, counted from 0.", role,
         bounds[row] < 0 ? bounds[row] : bounds[2 + row], count);
  }
}

/// A counting sort, which keeps the order within each target.
template <class Index>
std::pair<Csr, Tensor> count_into_rows(const Tensor& edge_index, int64_t num_targets, at::ScalarType index) {
  const Tensor given = edge_index.to(at::kLong).contiguous();
  const Tensor sources = given[0];
  const Tensor targets = given[1];
  const auto from = elements<const int64_t>(sources);
  const auto to = elements<const int64_t>(targets);
  const Csr csr{at::zeros({num_targets + 1}, index), at::empty({std::ssize(to)}, index)};
  const Tensor order = at::empty_like(csr.indices);
  const auto offsets = elements<Index>(csr.offsets);
  const auto stored = elements<Index>(csr.indices);
  const auto positions = elements<Index>(order);
  for (const int64_t target : to) ++offsets[target];
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  for (int64_t edge = std::ssize(to); edge-- > 0;) {
    const Index place = --offsets[to[edge]];
    stored[place] = static_cast<Index>(from[edge]);
    positions[place] = static_cast<Index>(edge);
  }
  return {csr, std::ranges::is_sorted(to) ? Tensor() : order};
}

std::pair<Csr, Tensor> sort_on_device(const Tensor& edge_index, int64_t num_targets, at::ScalarType index) {
  const auto [targets, order] = at::sort(edge_index[1], /*stable=*/true, /*dim=*/0, /*descending=*/false);
  const Tensor offsets = at::searchsorted(targets, at::arange(num_targets + 1, targets.options()));
  return {{offsets.to(index).cpu(), edge_index[0].index_select(0, order).to(index).cpu()}, order.to(index)};
}

}  // namespace

SortedEdges sort_edges(const Tensor& edge_index, int64_t num_sources, int64_t num_targets) {
  check_edge_index(edge_index, num_sources, num_targets);
  const int64_t nodes = std::max(num_sources, num_targets);
  const at::ScalarType index = index_type_for(nodes, edge_index.size(1));
  const auto sort = !edge_index.is_cpu() ? sort_on_device
                    : index == at::kInt  ? count_into_rows<int32_t>
                                         : count_into_rows<int64_t>;
  auto [incoming, order] = sort(edge_index, num_targets, index);
  return {Graph::from_csr(std::move(incoming), nodes).to(edge_index.device()), std::move(order)};
}

Tensor label_components(const Tensor& edge_index, int64_t num_nodes) {
  check_edge_index(edge_index, num_nodes, num_nodes);
  const Tensor on_cpu = edge_index.to(at::kCPU, at::kLong);
  const auto ends = on_cpu.accessor<const int64_t, 2>();
  boost::disjoint_sets_with_storage<> sets(num_nodes);
  for (int64_t edge = 0; edge < on_cpu.size(1); ++edge) sets.union_set(ends[0][edge], ends[1][edge]);
  std::vector<int64_t> labels(num_nodes, -1);
  int64_t count = 0;
  for (int64_t node = 0; node < num_nodes; ++node) {
    int64_t& of_root = labels[sets.find_set(node)];
    if (of_root < 0) of_root = count++;
    labels[node] = of_root;
  }
  return to_tensor(labels);
}

}  // namespace graphfit
