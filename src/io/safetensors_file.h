#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "io/stored_tensor.h"

namespace graphfit {

using SafetensorsMetadata = std::map<std::string, std::string>;

/// See `write_atomically` for `previous`.
void write_safetensors(const std::filesystem::path& path, const TensorMap& tensors, SafetensorsMetadata metadata,
                       const std::filesystem::path& previous = {});

SafetensorsMetadata read_safetensors_metadata(const std::filesystem::path& path);

}  // namespace graphfit
