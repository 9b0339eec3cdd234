#pragma once

#include <filesystem>

#include "io/byte_stream.h"
#include "io/csv.h"

namespace graphfit {

bool has_parquet_name(const std::filesystem::path& path);
/// As Spark, Dask and DuckDB write one table: part files, perhaps in folders such as year=2024.
bool is_parquet_folder(const std::filesystem::path& path);
inline bool is_parquet(const std::filesystem::path& path) { return has_parquet_name(path) || is_parquet_folder(path); }

Table read_parquet(ByteStream& file, int64_t most_rows = INT64_MAX);
/// A file, or a folder of parts in the order of their names.
Table read_parquet(const std::filesystem::path& path, int64_t most_rows = INT64_MAX);

/// Parquet, or else CSV.
Table read_table(const std::filesystem::path& path, const std::optional<std::string>& encoding = {});

}  // namespace graphfit
