#pragma once

#include "graph/types.h"

namespace graphfit {

/// How all relations of a graph run as three products: y = scatter * grouped_affine(gather * x).
///
/// A message is a row that one relation's weights map. It is a source, once however many edges it has; or, for a sum,
/// all of a target's sources added up, in each relation where that makes fewer.
struct RelationMessages {
  Graph gather;   ///< messages x sources
  RowRuns runs;   ///< of the messages, by their relation's place among the wanted ones
  Graph scatter;  ///< targets x messages
  /// int32 For each entry of `scatter`, how many edges of its relation the target has.
  Tensor degrees() const { return scatter.attribute(Level::edge, "degree"); }

  /// Both are cached on the graph. Here `scatter` has an entry for each edge, and is a block that any op takes.
  static RelationMessages of_sources(const Graph& graph, const GraphTypes& types);
  static RelationMessages for_sums(const Graph& graph, const GraphTypes& types);
};

/// An edge of a graph on the CPU.
struct TypedEdge {
  int32_t target;
  int32_t source;
  int32_t number;
};

/// For each wanted relation, in the graph's order.
std::vector<std::vector<TypedEdge>> edges_by_relation(const Graph& graph, const GraphTypes& types);

/// Tells apart what is cached for layers that want other types.
std::string name_with_types(std::string_view name, const GraphTypes& types);

}  // namespace graphfit
