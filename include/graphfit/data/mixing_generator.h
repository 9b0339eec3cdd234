#pragma once

#include <vector>

#include "graphfit/data/reader.h"

namespace graphfit {

/// Graphs of heavy-tailed size whose class shows only in their wiring.
///
/// Every node has one of four colours, drawn alike in all classes. In a `random` graph, edges ignore colour. In an
/// `alike` graph they favour ends of the same colour, and in an `unlike` graph they avoid them. Sizes follow a Pareto
/// law that is the same for every class, so a model without the edges can only guess.
class MixingGenerator : public Generator {
 public:
  struct Options {
    int64_t graphs = 1000;
    int64_t min_nodes = 24;
    int64_t max_nodes = 2000;
    std::vector<double> shares{0.7, 0.2, 0.1};  ///< of the classes random, alike and unlike
    int64_t seed = 0;

    void describe(Fields& f);
  };

  explicit MixingGenerator(Options options);
  Dataset generate() const override;

 private:
  Options options_;
};

}  // namespace graphfit
