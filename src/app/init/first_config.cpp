#include "app/init/first_config.h"

#include "app/init/model_choice.h"
#include "app/init/related_choices.h"
#include "core/text.h"
#include "data/related/related_data.h"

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

void write_tables(const Draft& draft, const Setting& tables, ConfigText& config) {
  config.line("  tables:", draft.reasons.contains("tables")
                               ? draft.reasons.at("tables")
                               : "each row is a node, and each link a relation in both directions");
  for (const Setting& table : tables.items) {
    const auto reason = draft.reasons.find("tables." + table.key);
    config.line(fmt::format("    {}:{}", yaml_text(table.key), table.items.empty() ? " {}" : ""),
                reason == draft.reasons.end() ? "" : reason->second);
    for (const Setting& item : table.items)
      config.line(fmt::format(
          "      {}: {}", item.key,
          item.shape == Setting::Shape::scalar ? yaml_text(item.text) : write_yaml(item, /*one_line=*/true)));
  }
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
    if (item.key == "tables") {
      write_tables(draft, item, config);
      continue;
    }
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

std::string config_of_related(const Draft& draft) {
  const RelatedData& data = *draft.dataset.related;
  int64_t rows = 0;
  for (const RelatedData::Nodes& table : data.tables) rows += table.rows();
  ConfigText config;
  config.line(fmt::format("# For {} with {}. `graphfit inspect` draws their links.",
                          counted(std::ssize(data.tables), "table"), counted(rows, "row")));
  if (draft.guess.target != nullptr) {
    write_data(draft, config);
    config.line("task: " + name_of(draft.guess.task), draft.guess.reason);
    write_metrics(draft, config);
    write_related_model(draft, config);
    return config.text();
  }
  write_related_model(draft, config);
  write_data(draft, config);
  config.line("# Three lines remain, to say what is asked. Without a file, the questions are the table's own rows.");
  config.line("#  examples: {table: TABLE, file: QUESTIONS.csv, id: COLUMN, time: COLUMN}");
  config.line("#  target: COLUMN");
  config.line("#task: node_classification", "or node_regression");
  warn("no column is named like a label, so the config ends with three lines to fill in. --target names a column.");
  return config.text();
}

}  // namespace

std::string first_config(const DataOptions& source, const std::optional<std::string>& target) {
  Draft draft{source};
  if (choose_related(draft, target)) return config_of_related(draft);
  choose_files_and_task(draft, target);
  if (choose_related(draft, target)) return config_of_related(draft);  // the files said so themselves
  choose_examples(draft);
  if (!source.nodes && choose_ledger(draft)) return config_of_related(draft);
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
