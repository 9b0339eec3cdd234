#include "graphfit/nn/chain.h"

#include "nn/function_stage.h"
#include "nn/pieces.h"

namespace graphfit {

State Chain::forward(const Graph& graph, const State& state, Context& context) {
  State next = state;
  for (const auto& link : links_) next = link->forward(graph, next, context);
  return next;
}

Reach Chain::reach() const {
  Reach widest = Reach::row;
  for (const auto& link : links_) {
    const bool is_second_hop = widest == Reach::one_hop && link->reach() == Reach::one_hop;
    widest = is_second_hop ? Reach::whole_graph : std::max(widest, link->reach());
  }
  return widest;
}

Reads Chain::reads() const {
  Reads all;
  for (const auto& part : parts_) {
    for (const auto member : {&Reads::edge_features, &Reads::edge_weights, &Reads::edge_types, &Reads::initial})
      all.*member = all.*member || part->reads().*member;
  }
  return all;
}

int64_t Chain::edge_width(int64_t before) const {
  for (const auto& part : parts_) before = part->edge_width(before);
  return before;
}

void Chain::add_link(const std::string& name, const std::shared_ptr<Stage>& stage) {
  parts_.push_back(stage);
  std::ranges::copy(flattened(register_module(name, stage)), std::back_inserter(links_));
}

void Chain::add_link(Reach reach, std::function<void(const Graph&, State&)> change) {
  add_link("link" + std::to_string(links_.size()), std::make_shared<FunctionStage>(reach, std::move(change)));
}

void Chain::add_link(Reach reach, std::function<void(const Graph&, State&, RandomKey)> change) {
  add_link("link" + std::to_string(links_.size()), std::make_shared<FunctionStage>(reach, std::move(change)));
}

std::vector<std::shared_ptr<Stage>> flattened(const std::shared_ptr<Stage>& stage) {
  const auto* chain = dynamic_cast<const Chain*>(stage.get());
  return chain != nullptr ? chain->links() : std::vector{stage};
}

}  // namespace graphfit
