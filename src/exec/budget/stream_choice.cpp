#include "exec/budget/stream_choice.h"

#include "batching/count_caps.h"
#include "core/headroom.h"
#include "exec/sweep/chunks.h"
#include "exec/sweep/sweep.h"
#include "graph/storage.h"
#include "nn/pieces.h"

namespace graphfit {

StreamChoice::StreamChoice(const Surveyor& surveyor, MemoryPlan& plan) : surveyor_(surveyor), plan_(plan) {
  plan.why_cannot_stream = why_cannot_stream(surveyor.runner().model());
  std::optional<Graph> lone;
  for (const Mode mode : planned_modes) {
    std::vector<Candidate> graphs;
    for (const Examples* examples : surveyor.parts_of(mode)) {
      // Where each example is a row, there is nothing to cut.
      if (!examples->share_a_graph() && examples->level() != Level::graph) continue;
      std::ranges::move(streaming_candidates(*examples, surveyor.step_examples(mode, *examples)),
                        std::back_inserter(graphs));
    }
    std::erase_if(graphs,
                  [](const Candidate& graph) { return graph.size.graphs > 1 && !graph.examples->share_a_graph(); });
    if (graphs.empty() || !plan.why_cannot_stream.empty()) continue;
    Streaming& own = plan.streaming[mode];
    own.is_lone = graphs[0].examples->share_a_graph();
    if (own.is_lone) lone = Candidate{graphs[0].examples, {graphs[0].draws[0]}, {}}.collate().graph;
    own.breaks_counts = std::ranges::any_of(
        graphs, [&](const Candidate& graph) { return !fits_without_streaming(graph.size, plan.batch); });
    planners_[mode].emplace(surveyor.runner(), surveyor.memory(), mode, std::move(graphs), plan.batch);
  }
  if (lone) find_least(/*of_lone_graphs=*/true, /*may_pass_budget=*/false);
  if (!lone || !plan.why_cannot_stream.empty()) return;
  resident_while_streaming_ = surveyor.memory().used();
  const Graph::Storage& storage = lone->storage();
  forget_whole_passes_ = [lone, cache = storage.cache, graphs = storage.graph_cache, outgoing = storage.outgoing] {
    const std::scoped_lock lock(lone->storage().cache_mutex);
    lone->storage().cache = cache;
    lone->storage().graph_cache = graphs;
    lone->storage().outgoing = outgoing;
  };
}

void StreamChoice::find_least(bool of_lone_graphs, bool may_pass_budget) try {
  const DeviceMemory& memory = surveyor_.memory();
  // A refusal should say what would work, but finding that out may pass the budget only by a little.
  const int64_t most =
      std::min(plan_.allowance.available, std::max(plan_.allowance.bytes, memory.used()) + Headroom::least_bytes);
  for (const Mode mode : planned_modes) {
    Streaming& own = plan_.streaming[mode];
    if (!planners_[mode] || own.is_lone != of_lone_graphs) continue;
    for (int64_t cap = plan_.allowance.bytes; !own.least && cap <= most;
         cap = std::max(cap, memory.used()) * 5 / 4 + (1 << 20)) {
      if (cap > memory.used()) own.least = planners_[mode]->rehearse(least_chunk_elements, cap);
      if (!may_pass_budget) break;
    }
  }
} catch (const CannotStream& error) {
  plan_.why_cannot_stream = error.reason();
  if (std::ranges::any_of(plan_.streaming, &Streaming::breaks_counts) &&
      (of_lone_graphs || plan_.batch.oversize == Oversize::stream))
    throw;
  for (const Mode mode : planned_modes) {
    planners_[mode].reset();
    plan_.streaming[mode].least.reset();
  }
}

void StreamChoice::decide() {
  const int64_t whole = plan_.minimum(Oversize::error);
  const bool breaks_counts = std::ranges::any_of(plan_.streaming, &Streaming::breaks_counts);
  if (forget_whole_passes_) return decide_for_lone_graph(whole, breaks_counts);
  const bool has_to = whole > plan_.allowance.bytes || breaks_counts;
  const bool may = plan_.batch.oversize == Oversize::stream;
  if (may || (has_to && !breaks_counts)) find_least(/*of_lone_graphs=*/false, has_to && may);
  for (const Mode mode : planned_modes) {
    Streaming& own = plan_.streaming[mode];
    own.is_used = may && own.least && (own.breaks_counts || plan_.needed_whole(mode) > plan_.room());
  }
}

void StreamChoice::decide_for_lone_graph(int64_t whole, bool breaks_counts) {
  const bool has_to = whole > plan_.allowance.bytes || breaks_counts;
  if (has_to) {
    forget_whole_passes_();
    surveyor_.runner().residents().forget_shared();
    find_least(/*of_lone_graphs=*/true, /*may_pass_budget=*/true);
    resident_while_streaming_ = surveyor_.memory().used();
  }
  if (!plan_.why_cannot_stream.empty() ||
      std::ranges::any_of(planned_modes, [&](Mode mode) { return planners_[mode] && !plan_.streaming[mode].least; })) {
    plan_.lone_minimum = whole;
    return;
  }
  int64_t pack_bytes = 0;
  for (const Mode mode : planned_modes) {
    const Streaming& own = plan_.streaming[mode];
    pack_bytes = std::max(pack_bytes, own.least ? own.least->chunk_bytes : plan_.needed_whole(mode));
  }
  const int64_t streamed = resident_while_streaming_ + plan_.set_aside + plan_.overhead.needed_for(pack_bytes);
  plan_.lone_minimum = breaks_counts ? streamed : std::min(whole, streamed);
  for (Streaming& own : plan_.streaming) own.is_used = own.least && (breaks_counts || (has_to && streamed < whole));
}

void StreamChoice::choose_chunks() {
  const bool has_room = plan_.fits();
  for (const Mode mode : planned_modes) {
    Streaming& own = plan_.streaming[mode];
    if (!own.least) continue;
    own.chosen =
        own.is_used && has_room ? planners_[mode]->choose(*own.least, plan_.room(), plan_.allowance.bytes) : *own.least;
  }
}

}  // namespace graphfit
