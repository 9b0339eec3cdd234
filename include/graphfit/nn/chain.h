#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "graphfit/nn/stage.h"

namespace graphfit {

/// A layer made of several stages, such as one that reads several hops. `Model` puts the links into its flat list.
class Chain : public Stage {
 public:
  Chain() = default;
  Chain(const Chain&) = delete;  // its links point to it
  Chain& operator=(const Chain&) = delete;

  const std::vector<std::shared_ptr<Stage>>& links() const { return links_; }

  State forward(const Graph& graph, const State& state, Context& context) final;
  Reach reach() const final;
  /// These two follow from the links that are stages. Override them for what other links do.
  Reads reads() const override;
  int64_t edge_width(int64_t before) const override;

 protected:
  /// Adds a stage as a module. Another chain adds its links.
  void add_link(const std::string& name, const std::shared_ptr<Stage>& stage);
  /// Adds a link that changes the state in place. The parameters that it uses are the chain's own.
  void add_link(Reach reach, std::function<void(const Graph&, State&)> change);
  /// The same with a key for its random numbers in this step.
  void add_link(Reach reach, std::function<void(const Graph&, State&, RandomKey)> change);

 private:
  std::vector<std::shared_ptr<Stage>> links_;
  std::vector<std::shared_ptr<Stage>> parts_;  // as they were added
};

}  // namespace graphfit
