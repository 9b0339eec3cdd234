#pragma once

#include "core/long_vector.h"
#include "data/encoding/ranking_schema.h"
#include "data/splits/split.h"

namespace graphfit {

/// A source asks, through a relation, for a target. A triple is two of them: the reverse of relation r is r +
/// relations.
struct RankedLink {
  int32_t source;
  int32_t relation;
  int32_t target;
  int32_t part;

  auto query() const { return std::pair(source, relation); }
  auto operator<=>(const RankedLink&) const = default;
};

/// A dataset's nodes with the candidates last, and no edge columns but those of its links.
struct RankedData {
  RankedData(const Dataset& given, const DataOptions& options);

  /// Distinct, in their order. A link that several parts have is in the earliest. `parts` is int8 [edges], with -1 for
  /// an edge to leave out. Pairs of one set go both ways, in one part, if `is_undirected` says so or all have a
  /// reverse.
  LongVector<RankedLink> links(const Tensor& parts, const std::vector<std::string>& relations) const;
  /// The triples with no tail, with -1 as their target.
  std::vector<RankedLink> questions(const std::vector<std::string>& relations) const;

  std::vector<std::string> relation_names() const;
  /// The ids of all nodes, as a schema keeps them.
  std::array<std::string, 2> ids() const;
  int64_t dataset_node(int64_t node) const { return order.defined() ? order.const_data_ptr<int64_t>()[node] : node; }

  const Dataset& dataset;
  bool has_triples;
  bool is_undirected;
  Graph graph;
  Tensor order{};  ///< int64 [nodes] Each one's row in the dataset; undefined if they did not have to move.
  int64_t first_candidate = 0;

 private:
  const Column& relations_column() const;
  LongVector<RankedLink> listed(const Tensor& parts, const std::vector<std::string>& relations, bool are_asked) const;
};

/// int8 [edges]
Tensor split_links(const Dataset& dataset, const DataOptions& options, uint64_t seed);

}  // namespace graphfit
