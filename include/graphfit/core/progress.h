#pragma once

#include <cstdint>
#include <functional>
#include <string>

namespace graphfit {

/// Is told how far a long piece of work outside training has come, such as "fetching model.safetensors". The first call
/// has `done` below `total`, and unless the work fails, the last has them equal.
using ProgressHandler = std::function<void(const std::string& work, int64_t done, int64_t total)>;

void report_progress(const std::string& work, int64_t done, int64_t total);

/// Returns the previous handler. By default there is none.
ProgressHandler set_progress_handler(ProgressHandler handler);

}  // namespace graphfit
