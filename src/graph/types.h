#pragma once

// Several types of node in one `Graph`. Nodes of a type lie in a few runs, and an edge's `attribute::type` is its
// relation. Features stay in a pool for each table, since their widths differ, and a node names its row there.

#include <fmt/format.h>

#include "graphfit/graph/features.h"

namespace graphfit {

namespace attribute {

inline constexpr const char* node_type = "node_type";  ///< int32 [nodes]
inline constexpr const char* table_row = "table_row";  ///< int32 [nodes]
/// float [nodes] At the time of the question, in lengths of the training period; infinite for a row with no time.
inline constexpr const char* age = "age";
inline constexpr const char* shows_label = "shows_label";  ///< bool [nodes]; without it, none does

}  // namespace attribute

/// The pools of one table.
namespace table_pool {

/// float [rows, NodeType::numbers]
inline std::string numbers(int64_t type) { return fmt::format("table{}.numbers", type); }
/// int32 [rows, columns], with -1 for a blank.
inline std::string categories(int64_t type) { return fmt::format("table{}.categories", type); }
/// float [rows, NodeType::matrix]; or if that is mostly zeros, its entries in the three below.
inline std::string matrix(int64_t type) { return fmt::format("table{}.matrix", type); }
inline std::string spans(int64_t type) { return matrix(type) + ".spans"; }
inline std::string columns(int64_t type) { return matrix(type) + ".columns"; }
inline std::string values(int64_t type) { return matrix(type) + ".values"; }

}  // namespace table_pool

struct GraphTypes {
  struct NodeType {
    std::string name{};
    int64_t numbers = 0;
    std::vector<int64_t> categories{};  ///< how many each column has
    int64_t matrix = 0;                 ///< the width of its vectors, such as a bag of words
    // The last of the numbers and of the categories are labels, which only `attribute::shows_label` lets through.
    int64_t label_numbers = 0;
    int64_t label_categories = 0;
    bool is_wanted = true;  ///< whether anything reads a layer's outputs for it
  };
  struct Relation {
    std::string name{};
    int32_t source = 0;
    int32_t target = 0;
  };

  std::vector<NodeType> nodes{};
  std::vector<Relation> relations{};
  int32_t asked = 0;  ///< the type that has the outputs
  bool has_ages = false;

  /// One type of node, and at least one relation.
  static std::shared_ptr<const GraphTypes> plain(int64_t relations);
  /// For a layer that that many hops follow. It need not compute what cannot reach the outputs.
  std::shared_ptr<const GraphTypes> before_hops(int64_t hops) const;

  /// A layer has weights for these alone, in this order.
  std::vector<int32_t> wanted_types() const;
  std::vector<int32_t> wanted_relations() const;
};

/// Consecutive rows that belong to one group.
struct RowRun {
  int64_t group;
  int64_t first;
  int64_t count;
};
using RowRuns = std::vector<RowRun>;

/// Of a graph's nodes, by their type.
RowRuns type_runs(const Graph& graph);

/// Of its targets, by their type's place among the wanted ones. The others are left out.
RowRuns wanted_target_runs(const Graph& graph, const GraphTypes& types);

}  // namespace graphfit
