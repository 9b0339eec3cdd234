#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "graphfit/app/builtins.h"
#include "graphfit/train/config.h"

namespace graphfit {

/// Reads a YAML config, applies overrides such as "model.layers.0.width=32", and checks every key and value.
/// Throws `InputError` with the file, line and nearest valid name.
Config load_config(const std::filesystem::path& path, const std::vector<std::string>& overrides = {},
                   const Registry& registry = builtins());

/// The same from text. `path` is what messages call it, and paths in it are relative to that.
Config parse_config(const std::string& yaml, const std::vector<std::string>& overrides = {},
                    const Registry& registry = builtins(), const std::filesystem::path& path = "config");

/// The config as YAML with every default written out. `load_config` reads it back.
std::string to_yaml(const Config& config);

}  // namespace graphfit
