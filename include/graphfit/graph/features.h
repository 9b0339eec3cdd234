#pragma once

#include <cstdint>
#include <numeric>
#include <optional>
#include <vector>

#include "graphfit/graph/sequences.h"

namespace graphfit {

/// The attributes that models read.
namespace attribute {
inline constexpr const char* numeric = "x";               ///< float [rows, FeatureLayout::numeric]
inline constexpr const char* categorical = "categories";  ///< int32 [rows, columns]; -1 is blank or unknown
inline constexpr const char* weight = "weight";           ///< float [edges]
inline constexpr const char* type = "type";               ///< int32 [edges]; -1 is blank or unknown
/// float [nodes, series] In forecasts of a change, the last known value of each node's window.
inline constexpr const char* last_value = "last_value";
}  // namespace attribute

/// The features of one level. Categories stay integers until a model expands them, a pack at a time.
struct FeatureLayout {
  int64_t numeric = 0;
  std::vector<int64_t> categories{};  ///< how many each categorical column has
  bool is_sparse = false;             ///< whether the numeric ones are stored without their zeros

  /// The width with every category one-hot.
  int64_t width() const { return std::accumulate(categories.begin(), categories.end(), numeric); }
};

/// The types of node and the relations of related tables. Opaque outside the library.
struct GraphTypes;
/// The ids and relations of a task that ranks. Likewise opaque.
struct RankingShape;

/// What a model has to fit: the features of each level, and the outputs.
struct DataShape {
  FeatureLayout node{};
  FeatureLayout edge{};
  FeatureLayout graph{};
  Level output_level = Level::node;
  int64_t outputs = 1;
  bool scores_links = false;  ///< the output for a pair of nodes is the dot product of their embeddings

  bool decodes = false;                    ///< the targets are sequences, and `outputs` is the size of their vocabulary
  int64_t horizon = 1;                     ///< in forecasting, the rows of outputs for each node
  std::vector<SequenceShape> sequences{};  ///< one for each encoder

  /// In regression, the shift and scale of each target. The model predicts in units of these.
  std::vector<double> output_means{};
  std::vector<double> output_deviations{};

  bool has_edge_weights = false;
  int64_t relations = 0;                      ///< how many types of edge there are; 0 if edges have none
  double mean_log_degree = 1;                 ///< of log(1 + in-degree), over the training split
  bool predicts_change = false;               ///< `attribute::last_value` then takes the place of `output_means`
  std::shared_ptr<const GraphTypes> types{};  ///< of related tables, whose features are not in `node`
  std::shared_ptr<const RankingShape> ranking{};
};

/// The outputs that are wanted from a model. With neither member, that is all nodes, edges or graphs.
struct Wanted {
  Tensor rows{};  ///< int64: some of the nodes
  /// For outputs on edges: the pairs to score, as the edges of a graph over the same nodes, with their features.
  std::optional<Graph> pairs{};
  /// Where neighbours were sampled: for each hop in the model's order, its block and then its targets with no edges.
  /// `rows` and `pairs` refer to the last of these.
  std::vector<Graph> hops{};
  Tensor rows_on_cpu{};  ///< kept by `Pack::to`

  /// The rows on the CPU, with no wait for a GPU if they came in a pack.
  Tensor cpu_rows() const { return rows_on_cpu.defined() ? rows_on_cpu : rows.cpu(); }
};

}  // namespace graphfit
