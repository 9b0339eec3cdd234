#pragma once

#include <functional>
#include <span>
#include <vector>

#include "graphfit/data/examples.h"

namespace graphfit {

struct PlannedPack {
  std::vector<Draw> draws;
  PackSize size;
};

using Fits = std::function<bool(const PackSize&)>;

// Both take each draw to fit on its own.

/// Splits one step into few packs: first fit, largest first. Within a pack, draws keep the step's order.
std::vector<PlannedPack> pack_step(const Examples& examples, std::span<const Draw> draws, const Fits& fits);

/// Cuts a sequence of examples wherever the next one does not fit. Each pack is a step of its own.
std::vector<PlannedPack> fill_packs(const Examples& examples, std::span<const int64_t> drawn, const Fits& fits);

}  // namespace graphfit
