#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

namespace graphfit {

/// Writes `pieces` one after another. The file appears whole or not at all: a crash or a full disk leaves the previous
/// one in place.
void write_atomically(const std::filesystem::path& path, const std::vector<std::string_view>& pieces);

void append_line(const std::filesystem::path& path, std::string_view line);
void append_bytes(const std::filesystem::path& path, std::string_view bytes);

/// Throws unless `error`, an errno, is 0.
void check_written(const std::filesystem::path& path, int error);

}  // namespace graphfit
