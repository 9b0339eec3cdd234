#pragma once

#include <filesystem>
#include <string>

#include "graphfit/train/config.h"

namespace graphfit {

/// The first key in which a config differs from a run's although it must not, as "seed is 1, but was 0"; empty if the
/// config may resume the run.
std::string why_not_resumable(const Config& config, const std::filesystem::path& directory);

/// The keys that may differ.
std::string keys_free_on_resume();

}  // namespace graphfit
