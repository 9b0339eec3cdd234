#include "graph/edge_list.h"

#include "gpu/on_a_gpu.h"
#include "support/checks.h"

namespace graphfit::test {
namespace {

void expect_sorted_by_target(at::Device device) {
  for (const auto& [sources, targets] : {std::pair(30, 30), std::pair(30, 7), std::pair(7, 30)}) {
    at::manual_seed(sources + 2 * targets);
    const Tensor edge_index =
        at::stack({at::randint(sources, {200}, at::kLong), at::randint(targets, {200}, at::kLong)});
    const SortedEdges sorted = sort_edges(edge_index.to(device), sources, targets);
    const Tensor order = at::argsort(edge_index[1], /*stable=*/true, /*dim=*/0, /*descending=*/false);
    EXPECT_EQ(sorted.graph.device(), device);
    EXPECT_EQ(sorted.graph.num_targets(), targets);
    EXPECT_TRUE(sorted.order.cpu().to(at::kLong).equal(order));
    EXPECT_TRUE(sorted.graph.incoming().indices.cpu().to(at::kLong).equal(edge_index[0].index_select(0, order)));
    EXPECT_TRUE(sorted.graph.edge_targets().cpu().to(at::kLong).equal(edge_index[1].index_select(0, order)));
  }
}

TEST(EdgeLists, AreSortedByTarget) { expect_sorted_by_target(at::kCPU); }

class EdgeListsOnAGpu : public OnAGpu {};
TEST_F(EdgeListsOnAGpu, AreSortedByTarget) { expect_sorted_by_target({at::kCUDA, 0}); }

TEST(EdgeLists, ComponentsAreNumberedByTheirFirstNodes) {
  EXPECT_THAT(to_vector<int64_t>(label_components(at::tensor({5, 1, 4, 3, 4, 0}).view({2, 3}), 7)),
              ElementsAre(0, 0, 1, 2, 0, 2, 3));
}

}  // namespace
}  // namespace graphfit::test
