#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "graphfit/app/builtins.h"

namespace graphfit {

/// Why a run gives one node or graph its prediction, by integrated gradients.
///
/// `features` and `edges` together add up to `value - baseline`. Each list falls in the size of its attributions.
struct Explanation {
  struct Part {
    std::string name;
    double attribution = 0;
  };
  struct Edge {
    std::string source;
    std::string target;
    double attribution = 0;
  };

  std::string id;
  std::string output;          ///< the class or target whose score is explained
  double value = 0;            ///< a target in its own units, or for a class or label, its logit over the others'
  double baseline = 0;         ///< the same with usual or blank features, and with edges that carry nothing
  std::vector<Part> features;  ///< by column, over all nodes
  std::vector<Edge> edges;
  std::vector<Part> nodes;  ///< the same again by node: its features, and the edges from it
};

struct ExplainOptions {
  std::string id{};                      ///< as `predict` gives it; GRAPH/NODE for a node of a collection
  std::string output{};                  ///< a class or target; by default the predicted class, or the first target
  std::string head{};                    ///< which of the config's `heads`
  std::vector<std::string> overrides{};  ///< as for `predict`
};

/// What `graphfit explain` does. It runs on the CPU, for tasks on nodes and on graphs.
Explanation explain(const std::filesystem::path& run, const std::filesystem::path& data, const ExplainOptions& options,
                    const Registry& registry = builtins());

}  // namespace graphfit
