#pragma once

#include <filesystem>

#include "graphfit/core/tensor.h"

namespace graphfit {

/// Writes tensors in the safetensors format, which Python's `safetensors` package reads. The write is atomic.
void save_safetensors(const std::filesystem::path& path, const TensorMap& tensors);

/// Reads them onto the CPU. Throws `InputError` for a damaged file.
TensorMap load_safetensors(const std::filesystem::path& path);

}  // namespace graphfit
