#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace graphfit {

/// A size as people type it: "1048576", "2GB" and "300 MB" (decimal), "2 GiB", "2Gi" and "1.5g" (binary, as in Slurm
/// and Docker). Letter case does not matter. Nothing if it is no size.
std::optional<int64_t> parse_bytes(std::string_view text);

/// Three significant digits in a fitting binary unit: "512 B", "96.0 MiB", "1.50 GiB".
std::string format_bytes(int64_t bytes);
/// The same, never below `bytes`: for a figure that the user will type as a budget.
std::string format_bytes_up(int64_t bytes);

}  // namespace graphfit
