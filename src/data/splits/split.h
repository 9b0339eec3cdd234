#pragma once

#include <optional>

#include "graphfit/data/options.h"

namespace graphfit {

/// The code of each part in a split tensor; -1 is a row in no part.
enum Part : int8_t { train_part, val_part, test_part };

/// For the usual spellings, in any letter case.
std::optional<Part> part_named(std::string_view name);

/// The data's own split column for a task at `level`, or null.
const Column* own_split(const Dataset& dataset, Level level);

/// int8 [rows] The parts that a split column names.
Tensor stored_split(const Dataset& dataset, const Column& column);

int64_t hash_of_split(const Tensor& split);

/// int8 [rows at `level`] The part of each row. `strata` is int32, with -1 for a row that a random split leaves out.
/// A random split keeps each graph of a collection together, and so all edges between the same two nodes.
Tensor split_rows(const Dataset& dataset, Level level, const Tensor& strata, const DataOptions& data, uint64_t seed);

/// A number from 0 for each example's row that is the same for those of a `data.split.group`, or for an edge and its
/// added reverse; -1 for a row on its own. Empty if all are.
std::vector<int32_t> related_rows_of(const Dataset& dataset, Level level, const DataOptions& data);

/// Whether `split_rows` depends on its seed.
bool splits_by_seed(const Dataset& dataset, Level level, const std::optional<SplitOptions>& options);

/// int64 [edges] A number from 0 that is the same for all edges between two nodes, in either direction.
Tensor pair_of_each_edge(const Graph& graph);

/// For each pair, the largest of `values` [edges] among its edges.
Tensor largest_by_pair(const Tensor& values, const Tensor& pair_of_edge);

}  // namespace graphfit
