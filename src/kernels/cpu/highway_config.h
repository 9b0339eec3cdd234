#pragma once

// Included before any Highway header. The kernels keep arrays of vectors in registers, which the length-agnostic
// Arm and RISC-V targets cannot express; Arm runs NEON.
#define HWY_DISABLED_TARGETS (HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
