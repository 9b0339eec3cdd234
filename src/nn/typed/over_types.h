#pragma once

#include "graphfit/nn/stage.h"

namespace graphfit {

/// What takes the place of a layer on related tables. `plain` is that layer as its recipe made it. One that reads no
/// neighbour, or several hops, stays as it is and sees one graph.
std::shared_ptr<Stage> over_types(const Recipe<Stage>& layer, std::shared_ptr<Stage> plain, const Dims& dims);

}  // namespace graphfit
