#pragma once

#include "graphfit/core/recipe.h"
#include "graphfit/sampling/sampler.h"

namespace graphfit {

/// Which earlier rows a node draws, where they have times.
enum class Pick { uniform, latest };
std::vector<std::string> enum_names(Pick);

struct NeighborOptions {
  /// The most edges to draw for a node at each hop, nearest first; -1 takes all.
  std::vector<int64_t> fanout{10};
  bool weighted = false;  ///< in proportion to the edges' weights, and never one of weight 0
  bool replacement = false;
  Pick pick = Pick::uniform;
};

/// The same labelled nodes, edges or links of one graph, each with a sample of its surroundings (Hamilton et al. 2017).
///
/// A pack's graph is the nodes whose features are read, with no edges, and `Wanted::hops` has the rest. What a node
/// draws depends only on the step, the hop and the node, so a step has the same gradient however it is split. The
/// links that a step trains on are left out of all its blocks. Sizes are upper bounds.
///
/// Each question to related tables gets a sample of its own, from the rows before its time, and the fan-out counts for
/// each relation. With times, the validation and test examples need this too.
std::shared_ptr<const Examples> sample_neighbors(const std::shared_ptr<const Examples>& examples,
                                                 NeighborOptions options);

/// Has a `Trainer` sample neighbours around the examples that another sampler draws.
class NeighborSampler : public Sampler {
 public:
  struct Options {
    Recipe<Sampler> seeds = recipe<ShuffleSampler>("shuffle");
    NeighborOptions neighbors{};  ///< a single fan-out serves every hop

    void describe(Fields& f);
  };

  NeighborSampler(const Setup& setup, const Options& options);

  std::vector<int64_t> draw(RandomKey epoch) const override { return seeds_->draw(epoch); }
  std::string column() const override { return seeds_->column(); }
  std::shared_ptr<const Examples> examples_for(std::shared_ptr<const Examples> examples, int64_t hops) const override;

 private:
  NeighborOptions neighbors_;
  std::shared_ptr<Sampler> seeds_;
};

}  // namespace graphfit
