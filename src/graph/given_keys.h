#pragma once

namespace graphfit::attribute {

/// int64 [rows] Where a graph has it, this is `Graph::keys` of that level.
inline constexpr const char* given_keys = "graphfit.given_keys";

}  // namespace graphfit::attribute
