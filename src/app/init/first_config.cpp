#include "app/init/first_config.h"

#include "app/init/model_choice.h"
#include "core/text.h"

namespace graphfit {
namespace {

/// Less the keys that are not set, or are as in `usual`.
Setting without_defaults(Setting given, const Setting* usual) {
  for (Setting& item : given.items) {
    const Setting* own = usual != nullptr && given.shape == Setting::Shape::map ? usual->find(item.key) : nullptr;
    if (own != nullptr && write_yaml(*own) == write_yaml(item)) item.shape = Setting::Shape::null;
    if (item.shape != Setting::Shape::null) item = without_defaults(item, own);
  }
  std::erase_if(given.items, [](const Setting& item) { return item.shape == Setting::Shape::null; });
  return given;
}

void write_data(const Draft& draft, ConfigText& config) {
  DataOptions data = draft.data;
  if (!data.path.empty()) data.path = std::filesystem::absolute(data.path).lexically_normal();
  const Setting all = check_options(data, "data");
  const Setting usual = check_options(DataOptions(), "data");
  const Setting changed = without_defaults(all, &usual);
  config.line("data:");
  for (const Setting& item : all.items) {
    const auto reason = draft.reasons.find(item.key);
    if (reason == draft.reasons.end() && changed.find(item.key) == nullptr) continue;
    Setting value = changed.find(item.key) != nullptr ? *changed.find(item.key) : item;
    for (size_t i = 0; item.key == "transforms" && reason != draft.reasons.end() && i < value.items.size(); ++i)
      value.items[i] = Setting::scalar(data.transforms[i].name());
    config.line(fmt::format("  {}: {}", item.key,
                            value.shape == Setting::Shape::scalar ? yaml_text(value.text)
                                                                  : write_yaml(value, /*one_line=*/true)),
                reason == draft.reasons.end() ? "" : reason->second);
  }
}

void write_metrics(const Draft& draft, ConfigText& config) {
  if (!draft.positive_share) return;
  if (*draft.positive_share > 0.25)
    return config.line("metrics: [accuracy, roc_auc, macro_f1]", "the first chooses the best epoch");
  config.line("metrics: [average_precision, roc_auc, precision, recall, f1, accuracy]",
              "the positive class is rare, so accuracy says little");
  config.line("threshold: validation",
              "predict says yes above the probability that had the best F1 there, and not above 0.5");
}

}  // namespace

std::string first_config(const DataOptions& source, const std::optional<std::string>& target) {
  Draft draft{source};
  choose_files_and_task(draft, target);
  choose_examples(draft);
  choose_columns(draft);

  ConfigText config;
  const Graph& graph = draft.graph();
  config.line(fmt::format("# For {}, {} and {}. `graphfit list` shows the other parts.",
                          counted(graph.num_graphs(), "graph"), counted(graph.num_nodes(), "node"),
                          counted(graph.num_edges(), "edge")));
  write_data(draft, config);
  config.line("task: " + name_of(draft.guess.task), draft.guess.reason);
  write_metrics(draft, config);
  write_model(draft, config);
  return config.text();
}

}  // namespace graphfit
