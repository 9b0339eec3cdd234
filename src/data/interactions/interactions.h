#pragma once

#include "data/related/table_source.h"
#include "graphfit/data/reader.h"

namespace graphfit {

// Pairs or triples as a dataset: an edge for each row, from its source to its target. Where those are different sets,
// the sources come first. A row with no target asks for predictions, and is no link.

inline constexpr const char* interactions_format = "interactions";
/// The edge column of a triple's relation.
inline constexpr const char* relation_column = "relation";
/// A numeric edge column, 1 for a triple with no tail. Such an edge is a loop.
inline constexpr const char* asked_column = "graphfit.asked";

/// False for a graph in a format of its own, whose edges are then the links.
bool holds_interactions(const std::filesystem::path& path, const ReadOptions& options);

Dataset read_interactions(const std::filesystem::path& path, const ReadOptions& options);
Dataset read_interactions(const TableSource& source, const ReadOptions& options);

}  // namespace graphfit
