#pragma once

// The two ends of a residual, as links or stages.

#include "graphfit/nn/stage.h"
#include "graphfit/ops/message_passing.h"

namespace graphfit {

inline void keep_nodes(const Graph& /*graph*/, State& state) { state.kept.push_back(state.node); }

inline void add_kept(const Graph& graph, State& state) { state.node = state.node + target_rows(graph, state.pop()); }

}  // namespace graphfit
