#pragma once

// What no real file reaches, so that a damaged or hostile one is refused before it takes the stack or the memory.
// docs/files.md states these.

#include <cstdint>

#include "core/fail.h"

namespace graphfit::limit {

inline constexpr int64_t nesting = 200;
inline constexpr int64_t cell_bytes = int64_t{64} << 20;
inline constexpr int64_t line_bytes = int64_t{1} << 30;

/// What a compressed file may unpack to.
constexpr int64_t unpacked_bytes(int64_t packed_bytes) { return (int64_t{512} << 20) + 200 * packed_bytes; }

/// Whether the start of one suggests that the whole may pass that.
constexpr bool is_suspiciously_packed(int64_t unpacked, int64_t packed) {
  return unpacked > (int64_t{4} << 20) + 100 * packed;
}

/// How many nodes or cells a file may imply beside the `values` that it holds.
constexpr int64_t implied_by(int64_t values) { return (int64_t{1} << 22) + 100 * values; }

inline void check_nesting(int64_t depth, std::string_view file, int64_t line) {
  if (depth > nesting) fail("{}:{}: is nested more than {} deep. The file may be damaged.", file, line, nesting);
}

}  // namespace graphfit::limit
