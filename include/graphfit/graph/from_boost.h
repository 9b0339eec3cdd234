#pragma once

// A `Graph` from any Boost.Graph graph that lists its vertices and edges:
//
//     from_boost(g, {.node = {{"x", vertex_values(g, get(&City::position, g))}},
//                    .edge = {{"weight", edge_values(g, get(boost::edge_weight, g))}}})

#include <ATen/ATen.h>

#include <boost/graph/graph_traits.hpp>
#include <boost/property_map/property_map.hpp>
#include <boost/range/iterator_range.hpp>
#include <boost/unordered_map.hpp>
#include <type_traits>
#include <vector>

#include "graphfit/core/error.h"
#include "graphfit/graph/edit.h"

namespace graphfit {
namespace detail {

template <class Number>
using StoredAs = std::conditional_t<std::is_floating_point_v<Number>, Number, int64_t>;

template <class Iterators, class Map>
Tensor property_values(const Iterators& keys, const Map& map) {
  using boost::get;
  using Value = std::remove_cvref_t<decltype(get(map, *keys.first))>;
  if constexpr (std::is_arithmetic_v<Value> || std::is_enum_v<Value>) {
    std::vector<StoredAs<Value>> values;
    for (const auto& key : boost::make_iterator_range(keys))
      values.push_back(static_cast<StoredAs<Value>>(get(map, key)));
    return at::tensor(values, c10::CppTypeToScalarType<StoredAs<Value>>::value);
  } else {
    using Stored = StoredAs<std::ranges::range_value_t<Value>>;
    std::vector<Stored> values;
    int64_t rows = 0;
    int64_t width = 0;
    for (const auto& key : boost::make_iterator_range(keys)) {
      const auto& row = get(map, key);
      if (rows++ > 0 && std::ssize(row) != width) {
        throw InputError("a property needs as many numbers in each row, but row " + std::to_string(rows - 1) + " has " +
                         std::to_string(std::size(row)) + " after rows of " + std::to_string(width) + ".");
      }
      width = std::ssize(row);
      values.insert(values.end(), std::begin(row), std::end(row));
    }
    return at::tensor(values, c10::CppTypeToScalarType<Stored>::value).view({rows, width});
  }
}

}  // namespace detail

/// A property in the order of `vertices(graph)`: [nodes] for numbers, and [nodes, width] for ranges of numbers.
/// Integers and enums become int64.
template <class BoostGraph, class Map>
Tensor vertex_values(const BoostGraph& graph, const Map& map) {
  return detail::property_values(vertices(graph), map);
}

/// The same in the order of `edges(graph)`.
template <class BoostGraph, class Map>
Tensor edge_values(const BoostGraph& graph, const Map& map) {
  return detail::property_values(edges(graph), map);
}

/// Nodes are numbered in the order of `vertices(graph)`, so no vertex index is needed. An undirected edge becomes one
/// in each direction, with the same attributes.
template <class BoostGraph>
Graph from_boost(const BoostGraph& graph, Attributes attributes = {}) {
  boost::unordered_map<typename boost::graph_traits<BoostGraph>::vertex_descriptor, int64_t> numbers;
  for (const auto& vertex : boost::make_iterator_range(vertices(graph))) numbers.emplace(vertex, std::ssize(numbers));

  std::vector<int64_t> sources;
  std::vector<int64_t> targets;
  std::vector<int64_t> rows;
  int64_t row = 0;
  for (const auto& edge : boost::make_iterator_range(edges(graph))) {
    const int64_t from = sources.emplace_back(numbers.at(source(edge, graph)));
    const int64_t to = targets.emplace_back(numbers.at(target(edge, graph)));
    rows.push_back(row++);
    if (boost::is_directed(graph) || from == to) continue;
    sources.push_back(to);
    targets.push_back(from);
    rows.push_back(rows.back());
  }
  for (auto& [name, tensor] : attributes.edge) {
    if (tensor.dim() == 0 || tensor.size(0) != row)
      throw InputError("edge attribute \"" + name + "\" needs a row for each of the " + std::to_string(row) +
                       " edges.");
    tensor = tensor.index_select(0, at::tensor(rows, at::kLong));
  }
  return Graph::from_edges(at::tensor(sources, at::kLong), at::tensor(targets, at::kLong), std::ssize(numbers),
                           std::move(attributes));
}

}  // namespace graphfit
