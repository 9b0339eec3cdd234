#include "graphfit/data/task.h"

#include <array>

namespace graphfit {
namespace {

struct TaskTraits {
  const char* name;
  Level level;
  TargetKind kind;
};

/// In the order of `Task`.
constexpr std::array task_traits{
    TaskTraits{"node_classification", Level::node, TargetKind::classes},
    TaskTraits{"node_multilabel", Level::node, TargetKind::labels},
    TaskTraits{"node_regression", Level::node, TargetKind::values},
    TaskTraits{"edge_classification", Level::edge, TargetKind::classes},
    TaskTraits{"edge_multilabel", Level::edge, TargetKind::labels},
    TaskTraits{"edge_regression", Level::edge, TargetKind::values},
    TaskTraits{"graph_classification", Level::graph, TargetKind::classes},
    TaskTraits{"graph_multilabel", Level::graph, TargetKind::labels},
    TaskTraits{"graph_regression", Level::graph, TargetKind::values},
    TaskTraits{"link_prediction", Level::edge, TargetKind::links},
    TaskTraits{"forecasting", Level::node, TargetKind::values},
    TaskTraits{"node_to_sequence", Level::node, TargetKind::sequence},
    TaskTraits{"graph_to_sequence", Level::graph, TargetKind::sequence},
};

}  // namespace

std::vector<std::string> enum_names(Task /*task*/) {
  std::vector<std::string> names;
  names.reserve(task_traits.size());
  for (const TaskTraits& traits : task_traits) names.emplace_back(traits.name);
  return names;
}

TargetKind target_kind(Task task) { return task_traits.at(static_cast<size_t>(task)).kind; }

Level level_of(Task task) { return task_traits.at(static_cast<size_t>(task)).level; }

}  // namespace graphfit
