#pragma once

#include "data/preparation/baseline.h"

namespace graphfit {

/// The constant predictor of sequences: how often each token comes at each position in training, whatever came before.
/// `spans` is int64 [training rows, 2], into the int32 `pool`.
Baseline token_shares(const Tensor& pool, const Tensor& spans, int64_t vocabulary);

}  // namespace graphfit
