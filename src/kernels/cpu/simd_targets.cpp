#include "kernels/cpu/highway_config.h"

#include <hwy/targets.h>

#include <stdexcept>

#include "kernels/cpu/kernels.h"

namespace graphfit::kernels::cpu {

std::vector<std::string> simd_targets() {
  std::vector<std::string> names;
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) names.emplace_back(hwy::TargetName(target));
  return names;
}

void use_simd_target(const std::string& name) {
  hwy::SetSupportedTargetsForTest(0);
  if (name.empty()) return;
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    if (name == hwy::TargetName(target)) return hwy::SetSupportedTargetsForTest(target);
  }
  throw std::invalid_argument("this processor has no SIMD target " + name);
}

}  // namespace graphfit::kernels::cpu
