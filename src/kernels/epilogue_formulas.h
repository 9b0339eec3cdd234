#pragma once

// One element of `Epilogue`, for both devices.

#include "kernels/arguments.h"
#include "kernels/dropout_bits.h"

namespace graphfit::kernels {

template <class Real>
struct EpilogueRow {
  Real mean;  ///< under layer norm; otherwise 0 and 1
  Real inverse_deviation;
  uint64_t seed;
  uint32_t threshold;
  Real kept_scale;
  Real slope;

  /// With the statistics that the forward pass stored, unless this is that pass.
  GRAPHFIT_INLINE EpilogueRow(const Epilogue& args, int64_t row)
      : mean(0),
        inverse_deviation(1),
        seed(args.row_keys == nullptr ? 0 : dropout_row_seed(args.key, args.row_keys[row])),
        threshold(args.threshold),
        kept_scale(static_cast<Real>(args.kept_scale)),
        slope(args.relu ? 0 : 1) {
    if (args.row_statistics == nullptr || args.pass == EpiloguePass::forward) return;
    mean = static_cast<const Real*>(args.row_statistics)[2 * row];
    inverse_deviation = static_cast<const Real*>(args.row_statistics)[2 * row + 1];
  }

  GRAPHFIT_INLINE Real normalized(Real x, Real offset) const { return (x + offset - mean) * inverse_deviation; }

  /// What the activation and dropout together multiply z by, and so also their derivative.
  template <bool Drops = true>
  GRAPHFIT_INLINE Real gate(Real z, uint32_t column) const {
    const Real passed = z > 0 ? kept_scale : kept_scale * slope;
    return !Drops || dropout_bits(seed, column) >= threshold ? passed : Real{0};
  }
};

}  // namespace graphfit::kernels
