#include "app/inspect.h"
#include "support/checks.h"
#include "support/files.h"

namespace graphfit::test {
namespace {

struct Published {
  const char* path;
  int64_t graphs;
  int64_t nodes;
  int64_t edges;  ///< directed, as stored
  int64_t classes;
  const char* target = "label";
};

std::ostream& operator<<(std::ostream& out, const Published& data) { return out << data.path; }

class PublicData : public ::testing::TestWithParam<Published> {};

INSTANTIATE_TEST_SUITE_P(
    , PublicData,
    ::testing::Values(
        Published{"tu/MUTAG.zip", 188, 3371, 7442, 2}, Published{"tu/NCI1.zip", 4110, 122747, 265506, 2},
        Published{"tu/PROTEINS.zip", 1113, 43471, 162088, 2}, Published{"tu/ENZYMES.zip", 600, 19580, 74564, 6},
        Published{"tu/Letter-high.zip", 2250, 10507, 20250, 15}, Published{"tu/DD.zip", 1178, 334925, 1686092, 2},
        Published{"planetoid/cora", 1, 2708, 10556, 7}, Published{"planetoid/citeseer", 1, 3327, 9228, 6},
        Published{"planetoid/pubmed", 1, 19717, 88651, 3}, Published{"npz/cora.npz", 1, 2708, 5429, 7},
        Published{"npz/minesweeper.npz", 1, 10000, 78804, 2}, Published{"npz/actor.npz", 1, 7600, 53318, 5},
        Published{"debian", 1, 63596, 300214, 58, "section"}));

TEST_P(PublicData, LoadsWithItsPublishedCountsAndTrains) {
  const Published& expected = GetParam();
  SKIP_WITHOUT_DATA(expected.path);
  const Dataset dataset = read_dataset(public_data(expected.path));
  const Json report = inspect(dataset, expected.target);
  EXPECT_EQ(report["graphs"], expected.graphs);
  EXPECT_EQ(report["nodes"], expected.nodes);
  EXPECT_EQ(report["edges"], expected.edges);
  EXPECT_EQ(report["classes"], expected.classes);

  Trainer trainer({.data = {.target = {expected.target}},
                   .task = expected.graphs > 1 ? Task::graph_classification : Task::node_classification,
                   .model = {.layers = {{recipe<Sage>("sage"), 8}}, .norm = Norm::layer},
                   .train = {.epochs = 1}},
                  dataset);
  EXPECT_TRUE(std::isfinite(trainer.fit().test.of("loss")));
}

}  // namespace
}  // namespace graphfit::test
