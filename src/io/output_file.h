#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

namespace graphfit {

/// Writes `pieces` one after another. The file appears whole or not at all: a crash or a full disk leaves the previous
/// one in place. If `previous` is named, the old file moves there once the new one is on the disk.
void write_atomically(const std::filesystem::path& path, const std::vector<std::string_view>& pieces,
                      const std::filesystem::path& previous = {});

/// Waits until a file, or the names in a folder, are on the disk. One that is missing or cannot sync is passed over.
void sync_to_disk(const std::filesystem::path& path);

void append_line(const std::filesystem::path& path, std::string_view line);
void append_bytes(const std::filesystem::path& path, std::string_view bytes);

/// Throws unless `error`, an errno, is 0.
void check_written(const std::filesystem::path& path, int error);

}  // namespace graphfit
