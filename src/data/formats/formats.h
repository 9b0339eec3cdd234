#pragma once

// The formats in which graph tools keep a graph as one file. It may be compressed, or alone in a folder or archive.

#include <initializer_list>

#include "data/tables/join.h"
#include "graphfit/core/registry.h"
#include "io/byte_stream.h"

namespace graphfit {

using Extensions = std::initializer_list<std::string_view>;

bool is_file_of(const std::filesystem::path& path, Extensions extensions);
/// The file itself, whatever its name, or the only one of that kind in a folder or archive.
std::unique_ptr<ByteStream> open_only_file(const std::filesystem::path& path, Extensions extensions);

Dataset read_graphml(std::unique_ptr<ByteStream> stream, const ReadOptions& options);
Dataset read_gexf(std::unique_ptr<ByteStream> stream, const ReadOptions& options);
Dataset read_pajek(std::unique_ptr<ByteStream> stream, const ReadOptions& options);
Dataset read_dot(std::unique_ptr<ByteStream> stream, const ReadOptions& options);
Dataset read_gml(std::unique_ptr<ByteStream> stream, const ReadOptions& options);
Dataset read_matrix_market(std::unique_ptr<ByteStream> stream, const ReadOptions& options);
Dataset read_edge_lines(std::unique_ptr<ByteStream> stream, const ReadOptions& options);
Dataset read_node_link(std::unique_ptr<ByteStream> stream, const ReadOptions& options);
Dataset read_single_array(std::unique_ptr<ByteStream> stream, const ReadOptions& options);

/// A list of edges with no header, or with one that is found by its look.
GraphTables parse_edge_lines(std::unique_ptr<ByteStream> stream, const ReadOptions& options);

void add_graph_formats(Registry& registry);

}  // namespace graphfit
