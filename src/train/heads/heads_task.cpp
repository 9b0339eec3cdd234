#include "train/heads/heads.h"

#include "core/fail.h"
#include "data/encoding/targets.h"
#include "data/preparation/column_checks.h"
#include "data/preparation/preparation.h"
#include "data/preparation/task_rules.h"

namespace graphfit {
namespace {

class SeveralHeads final : public LearningTask, public TaskRules {
 public:
  struct Options {
    std::vector<HeadOptions> heads{};
    void describe(Fields& /*f*/) {}
  };

  explicit SeveralHeads(const Options& options) : heads_(options.heads) {}

  Level level() const override {
    const auto is_on_graphs = [](const HeadOptions& head) { return head.task->level() == Level::graph; };
    return std::ranges::any_of(heads_, is_on_graphs) ? Level::graph : Level::node;
  }
  Recipe<Loss> default_loss() const override { return {}; }
  std::vector<Recipe<Metric>> default_metrics() const override { return {}; }

  int64_t outputs(const Schema& schema) const override {
    int64_t all = 0;
    for (const Schema& head : schema.heads) all += head.outputs();
    return all;
  }

  /// The strata of the first head on its level, and 0 for a row that only others have a label for.
  Tensor encode_targets(const Dataset& dataset, const Schema& schema) const override {
    Tensor strata;
    for (const Schema& head : schema.heads) {
      if (head.task->level() != level()) continue;
      const Tensor own = head.task->strata(head.task->encode_targets(dataset, head));
      strata = strata.defined() ? at::maximum(strata, own.clamp_max(0)) : own;
    }
    return level() == Level::graph ? strata.clamp_min(0) : strata;  // a graph's nodes may have labels
  }

  PreparedData prepare(const Dataset& dataset, const DataOptions& options, Schema schema, bool fits,
                       uint64_t seed) const override {
    if (fits) choose_heads(dataset, options, schema);
    const Tensor strata = encode_targets(dataset, schema);
    Preparation steps(dataset, options, std::move(schema), split_rows(dataset, level(), strata, options, seed));
    const TrainingRows training = training_rows(dataset.graph, level(), steps.in_part(train_part), false);
    const TrainingRows validation = training_rows(dataset.graph, level(), steps.in_part(val_part), false);
    for (Schema& head : steps.schema().heads) {
      const Level own = head.task->level();
      const Tensor targets = head.task->encode_targets(dataset, head);
      const Tensor& is_training = training.at(static_cast<size_t>(own));
      if (fits && !(is_training & is_labelled(targets)).any().item<bool>())
        fail("heads: {} has no labelled {} in the training split. Check its target.", head.head_name, name_of(own));
      const Tensor& is_validation = validation.at(static_cast<size_t>(own));
      if (fits && is_validation.any().item<bool>() && !(is_validation & is_labelled(targets)).any().item<bool>())
        warn(fmt::format("the head {} has no label in the validation split, so it gets no scores there.",
                         head.head_name));
      if (fits) head.task->fit_targets(head, targets, is_training);
      steps.add_attribute(own, targets_attribute(head.head_name), targets);
    }
    if (fits) steps.fit_inputs();
    std::vector<std::string> leaks;
    for (const Schema& head : steps.schema().heads) {
      std::ranges::copy(find_leaks(dataset, steps.own_features(), head, head.task->encode_targets(dataset, head),
                                   training.at(static_cast<size_t>(head.task->level()))),
                        std::back_inserter(leaks));
    }
    steps.transform();
    // As numbers, so that no sampler takes the strata for classes.
    const Parts parts = steps.labelled_parts(strata.to(at::kFloat).unsqueeze(1), is_labelled(strata));
    PreparedData data = std::move(steps).finish(parts);
    data.leaks = std::move(leaks);
    return data;
  }

  void check_job(const Config& config, const PreparedData& data, const std::string& dataset) const override {
    for (const Schema& head : data.schema.heads)
      rules_of(head.task).check_job(config, {.schema = head, .graph = data.graph}, dataset);
  }

 private:
  void choose_heads(const Dataset& dataset, DataOptions options, Schema& schema) const {
    for (const HeadOptions& head : heads_) {
      options.target = head.target;
      try {
        schema.heads.push_back(
            {.task = head.task, .targets = head.task->choose_targets(dataset, options), .head_name = head.name});
      } catch (const InputError& error) {
        constexpr std::string_view key = "data.";
        const std::string_view message = error.what();
        fail("the head {}: {}", head.name, message.substr(message.starts_with(key) ? key.size() : 0));
      }
    }
  }

  std::vector<HeadOptions> heads_;
};

}  // namespace

bool can_be_a_head(const TaskRecipe& task) {
  return task->level() != Level::edge && task->kind() != TargetKind::sequence && task->kind() != TargetKind::none &&
         !rules_of(task).reads_series();
}

TaskRecipe task_of_heads(const std::vector<HeadOptions>& heads) { return recipe<SeveralHeads>("heads", {heads}); }

}  // namespace graphfit
