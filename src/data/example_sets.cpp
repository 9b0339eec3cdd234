#include "data/example_sets.h"

#include "core/fail.h"
#include "core/tensors.h"
#include "graph/collation.h"
#include "graph/storage.h"

namespace graphfit {
namespace {

class GraphExamples final : public Examples {
 public:
  GraphExamples(Graph collection, Tensor labels, Level label_level, const std::vector<std::string>& graph_ids)
      : collection_(std::move(collection)), labels_(std::move(labels)), label_level_(label_level) {
    for (int64_t graph = 0; graph < collection_.num_graphs(); ++graph) {
      const int64_t targets = std::ranges::count_if(labels_of(graph), [](int32_t label) { return label >= 0; });
      if (targets == 0) continue;
      members_.push_back({graph, targets});
      if (!graph_ids.empty()) ids_.push_back(graph_ids[graph]);
    }
  }

  int64_t count() const override { return std::ssize(members_); }
  Level level() const override { return Level::graph; }
  int64_t row(int64_t example) const override { return members_.at(example).graph; }
  int64_t label(int64_t example) const override {
    return label_level_ == Level::graph ? labels_of(row(example))[0] : -1;
  }
  std::string name(int64_t example) const override {
    return "graph " + (ids_.empty() ? std::to_string(row(example)) : ids_.at(example));
  }

  PackSize shared_size() const override { return {}; }
  PackSize size(int64_t example) const override {
    const int64_t first = first_node(row(example));
    const int64_t end = first_node(row(example) + 1);
    const Tensor& offsets = collection_.incoming().offsets;
    return {end - first, index_at(offsets, end) - index_at(offsets, first), 1, members_[example].targets,
            (end - first) * (end - first)};
  }

  std::future<Pack> collate(std::span<const Draw> draws, std::launch policy) const override {
    std::vector<int64_t> graphs;
    std::vector<int64_t> positions;
    std::vector<int64_t> rows;
    std::vector<int64_t> targets;
    int64_t output_row = 0;
    for (const Draw& draw : draws) {
      graphs.push_back(row(draw.example));
      positions.push_back(draw.position);
      for (const int32_t label : labels_of(graphs.back())) {
        if (label >= 0) {
          rows.push_back(output_row);
          targets.push_back(label);
        }
        ++output_row;
      }
    }
    return std::async(policy, [collation = Collation(collection_, graphs, positions),
                               selected = label_level_ == Level::graph ? Tensor() : to_tensor(rows),
                               classes = to_tensor(targets)] { return Pack{collation.finish(), selected, classes}; });
  }

 private:
  struct Member {
    int64_t graph;
    int64_t targets;
  };

  int64_t first_node(int64_t graph) const { return index_at(collection_.graph_offsets(), graph); }
  std::span<const int32_t> labels_of(int64_t graph) const {
    const auto all = elements<const int32_t>(labels_);
    if (label_level_ == Level::graph) return all.subspan(graph, 1);
    return all.subspan(first_node(graph), first_node(graph + 1) - first_node(graph));
  }

  Graph collection_;
  Tensor labels_;
  Level label_level_;
  std::vector<Member> members_;
  std::vector<std::string> ids_;
};

class NodeExamples final : public Examples {
 public:
  NodeExamples(Graph graph, const Tensor& labels)
      : graph_(std::move(graph)), nodes_(labels.ge(0).nonzero().flatten()), labels_(labels.index_select(0, nodes_)) {}

  int64_t count() const override { return nodes_.numel(); }
  Level level() const override { return Level::node; }
  int64_t row(int64_t example) const override { return index_at(nodes_, checked(example)); }
  int64_t label(int64_t example) const override { return index_at(labels_, checked(example)); }
  std::string name(int64_t example) const override { return "node " + std::to_string(row(example)); }

  PackSize shared_size() const override {
    return {graph_.num_nodes(), graph_.num_edges(), 1, 0, graph_.num_nodes() * graph_.num_nodes()};
  }
  PackSize size(int64_t /*example*/) const override { return {.targets = 1}; }

  std::future<Pack> collate(std::span<const Draw> draws, std::launch /*policy*/) const override {
    Pack pack{graph_, at::empty({std::ssize(draws)}, at::kLong), at::empty({std::ssize(draws)}, at::kLong)};
    std::ranges::transform(draws, pack.rows.data_ptr<int64_t>(), [&](const Draw& draw) { return row(draw.example); });
    std::ranges::transform(draws, pack.targets.data_ptr<int64_t>(),
                           [&](const Draw& draw) { return label(draw.example); });
    std::promise<Pack> ready;  // there is no graph to copy, so a thread would gain nothing
    ready.set_value(std::move(pack));
    return ready.get_future();
  }

 private:
  int64_t checked(int64_t example) const {
    if (example < 0 || example >= count()) fail<Error>("there is no example {} among {}.", example, count());
    return example;
  }

  Graph graph_;
  Tensor nodes_;
  Tensor labels_;
};

}  // namespace

Pack Pack::to(at::Device device) const {
  return {graph.to(device), rows.defined() ? transfer(rows, device) : rows, transfer(targets, device)};
}

std::shared_ptr<const Examples> graph_examples(const Graph& collection, const Tensor& labels, Level label_level,
                                               const std::vector<std::string>& graph_ids) {
  collection.outgoing();  // computed once here, and copied into each pack
  return std::make_shared<GraphExamples>(collection, labels, label_level, graph_ids);
}

std::shared_ptr<const Examples> node_examples(const Graph& graph, const Tensor& labels) {
  graph.outgoing();  // now, since finding it takes memory that no step should have to leave room for
  return std::make_shared<NodeExamples>(graph, labels);
}

}  // namespace graphfit
