#pragma once

#include "graphfit/exec/profile.h"

namespace graphfit {

/// A table of the mean time in each part of an epoch.
std::string format_profile(const Profile& profile, int64_t epochs);

}  // namespace graphfit
