#pragma once

// Which columns of a table are its ids, or the ends of its edges.

#include <array>

#include "graphfit/data/reader.h"
#include "io/table.h"

namespace graphfit {

using EndColumns = std::array<size_t, 2>;

/// The column that an option such as `data.nodes.id` names, by its name or else by its number from 0.
size_t named_column(const Table& table, const std::string& name, std::string_view key);

/// `beside_edges` allows the names that would not be ids in a table on its own.
std::optional<size_t> usual_id_column(const Table& nodes, bool beside_edges);
/// Such as source and target, or from and to.
std::optional<EndColumns> usual_ends(const Table& edges);
/// The first two, if they are named like id_1 and id_2, or txId1 and txId2.
std::optional<EndColumns> numbered_ends(const Table& edges);
/// The columns that are named like ids of other things, wherever they stand, if there are just two.
std::optional<EndColumns> only_ids(const Table& table);
/// Whether names such as user_id and item_id suggest two kinds of thing.
bool name_two_kinds(const std::string& source, const std::string& target);

/// Whether the header is so like the rows below it that it may be one of them.
bool header_looks_like_data(const Table& table);

/// Whether a header has the marks of Neo4j's or Gremlin's CSV for a table of that level, such as :START_ID or ~from.
bool is_from_graph_database(const Table& table, Level level);
/// Gives such a table the usual names. Returns whether its sources and targets lie in different spaces of ids.
bool rename_graph_database_columns(Table& table);

/// "13" for "13.0" and the other way round, since pandas writes a column with blanks so. Empty for other ids.
std::string other_spelling(std::string_view id);

}  // namespace graphfit
