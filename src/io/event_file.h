#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace graphfit {

/// TensorBoard's event files: a header, and then any number of records, each whole in itself.
std::string event_file_header();
std::string event_record(int64_t step, const std::vector<std::pair<std::string, double>>& scalars);

}  // namespace graphfit
