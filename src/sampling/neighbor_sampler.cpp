#include "graphfit/sampling/neighbor_sampler.h"

#include "core/fail.h"
#include "core/headroom.h"
#include "core/text.h"
#include "sampling/edge_draw.h"

namespace graphfit {

std::vector<std::string> enum_names(Pick /*pick*/) { return {"uniform", "latest"}; }

void NeighborSampler::Options::describe(Fields& f) {
  f("fanout", neighbors.fanout, between(-1, 1 << 20));
  f("weighted", neighbors.weighted);
  f("replacement", neighbors.replacement);
  f("pick", neighbors.pick);
  if (neighbors.pick == Pick::uniform) f.record("pick", {});  // as in the configs of earlier releases
  f("seeds", seeds);
  f.check(!neighbors.fanout.empty(), "fanout", "needs a number, or one for each hop.");
  f.check(seeds.options<NeighborSampler>() == nullptr, "seeds", "draws the examples, so it takes shuffle or weighted.");
}

NeighborOptions for_hops(NeighborOptions options, int64_t hops) {
  if (hops == 0) fail("sampler: no layer of this model reads neighbours, so there are none to sample. Use shuffle.");
  if (options.fanout.size() == 1) options.fanout.resize(hops, int64_t{options.fanout[0]});
  if (std::ssize(options.fanout) != hops) {
    fail("sampler.fanout: has {} numbers, but the model reads {}. Give one for each, or one for all.",
         options.fanout.size(), counted(hops, "hop"));
  }
  return options;
}

NeighborSampler::NeighborSampler(const Setup& setup, const Options& options)
    : neighbors_(options.neighbors), seeds_(options.seeds.make(setup)) {}

std::shared_ptr<const Examples> NeighborSampler::examples_for(std::shared_ptr<const Examples> examples,
                                                              int64_t hops) const {
  std::shared_ptr<const Examples> sampled = sample_neighbors(examples, for_hops(neighbors_, hops));
  // Without replacement, the graph's own edges are the limit.
  for (int64_t i = 0; neighbors_.replacement && i < std::min<int64_t>(sampled->count(), 100); ++i) {
    const int64_t edges = sampled->size(i).edges;
    check_headroom(16 * static_cast<double>(edges), "sampler.fanout",
                   fmt::format("up to {} edges around one example", edges), "Lower it");
  }
  return sampled;
}

}  // namespace graphfit
