#include "graphfit/train/config.h"

#include <set>

#include "core/fail.h"
#include "core/text.h"
#include "graphfit/core/registry.h"
#include "memory/device_name.h"
#include "train/evaluation.h"
#include "train/heads/heads.h"
#include "train/runs.h"

namespace graphfit {
namespace {

/// Which others would do, if there is a registry to ask.
template <class Kind, class Suits>
std::string suitable_parts(const Registry* registry, const Suits& suits) {
  if (registry == nullptr) return "Choose another.";
  std::vector<std::string> names;
  for (const Recipe<Kind>& part : registry->all<Kind>()) {
    if (suits(part)) names.push_back(part.name());
  }
  if (names.empty()) return "Leave the key out.";
  return fmt::format("Choose from: {}.", fmt::join(names, ", "));
}

/// `f` is of a config or of one of its heads.
void describe_scoring(Fields& f, const TaskRecipe& task, Recipe<Loss>& loss, std::vector<Recipe<Metric>>& metrics) {
  if (!loss) loss = task->default_loss();
  f("loss", loss);
  if (metrics.empty() && !f.has("metrics")) metrics = task->default_metrics();
  f("metrics", metrics);
  f.check(!metrics.empty() || task->default_metrics().empty(), "metrics",
          "needs at least one. Leave the key out for the task's own.");
  const auto suits = [&](const Recipe<Metric>& metric) { return metric.make()->suits(task->kind()); };
  std::set<std::string> names{"loss"};
  for (size_t i = 0; i < metrics.size(); ++i) {
    if (!suits(metrics[i])) {
      f.check(false, f.field().member("metrics").item(i),
              fmt::format("{} cannot score {}. {}", metrics[i].name(), task.name(),
                          task->kind() == TargetKind::ranks && metrics[i].name() == "recall"
                              ? "Give it the length of the list, as in {type: recall, k: 20}."
                              : suitable_parts<Metric>(f.field().registry(), suits)));
    }
    f.check(names.insert(score_name(metrics[i])).second, "metrics", "names a metric twice.");
  }
}

void describe_task_of_heads(Fields& f, Config& config) {
  config.task = task_of_heads(config.heads);
  for (const char* key : {"task", "loss", "metrics"}) {
    f.check(!f.has(key) || f.field().member(key).is(Setting::Shape::null), key,
            "does not go with heads. Give each head its own.");
    f.record(key, {});
  }
  f.check(config.data.target == DataOptions().target, f.field().member("data").member("target"),
          "does not go with heads. Give each head its own.");
  f.check(config.heads.size() > 1, "heads", "needs two or more. For one, use task and data.target.");
  for (const HeadOptions& head : config.heads)
    f.check(std::ranges::count(config.heads, head.name, &HeadOptions::name) == 1, "heads",
            "has two named " + head.name + ".");
}

void check_monitor(Fields& f, const Config& config) {
  if (!config.train.monitor) return;
  std::vector<std::string> scores;
  for (const NamedMetric& named : metrics_of(config)) scores.push_back("val_" + named.name);
  scores.insert(scores.end(), {"val_loss", "train_loss"});
  const std::string& monitor = *config.train.monitor;
  f.check(std::ranges::find(scores, monitor) != scores.end(), f.field().member("train").member("monitor"),
          fmt::format("unknown score {}. {}", excerpt(monitor), suggest(monitor, scores)));
}

}  // namespace

std::vector<std::string> enum_names(Precision /*precision*/) { return {"float32", "float64", "bfloat16", "tf32"}; }

Recipe<Loss> default_loss(Task task) { return TaskRecipe(task)->default_loss(); }

std::vector<Recipe<Metric>> default_metrics(Task task) { return TaskRecipe(task)->default_metrics(); }

Setting Threshold::bind(const Field& field) {
  if (field.given() != nullptr) *this = {};
  if (field.is(Setting::Shape::scalar) && !parse_real(field.text()))
    from_validation = field.choice({"validation"}, "number or word") == 0;
  if (from_validation) return Setting::scalar("validation");
  return detail::bind_option(field, probability, {.low = 0, .high = 1, .excludes_low = true, .excludes_high = true});
}

void HeadOptions::describe(Fields& f) {
  f.required("name", name);
  f.required("task", task);
  if (target.empty()) target = {name};
  f("target", target);
  describe_scoring(f, task, loss, metrics);
  f("weight", weight, at_least(0));
  f.check(!name.empty() && std::ranges::all_of(name,
                                               [](unsigned char letter) {
                                                 return std::isalnum(letter) != 0 || letter == '_' || letter > 127;
                                               }),
          "name", "may have only letters, digits and _. The column's name goes under target.");
  f.check(!target.empty(), "target", "needs a column.");
  f.check(can_be_a_head(task), "task", "cannot be one of several heads. Those take labelled nodes or graphs.");
}

void TrainOptions::describe(Fields& f) {
  f("epochs", epochs, at_least(1));
  f("patience", patience, at_least(1));
  f("monitor", monitor);
  f("eval_every", eval_every, at_least(1));
  f("warmup", warmup, at_least(0));
  f("schedule", schedule);
  f("clip", clip, above(0));
  f("precision", precision);
  f("deterministic", deterministic);
  f("start_from", start_from);
}

void Config::describe(Fields& f) {
  f("seed", seed, at_least(0));
  if (seed.size() == 1) f.record("seed", Setting::scalar(std::to_string(seed[0])));
  f("device", device);
  f.required("data", data);
  f("heads", heads);
  if (heads.empty()) {
    f.record("heads", {});
    f.required("task", task);
  } else {
    describe_task_of_heads(f, *this);
  }
  f.required("model", model);
  if (heads.empty()) describe_scoring(f, task, loss, metrics);
  f("threshold", threshold);
  f("sampler", sampler);
  f("batch", batch);
  f("memory", memory);
  f("optimizer", optimizer);
  share_sequences(*this);
  f("train", train);
  f("checkpoint", checkpoint);
  std::optional<std::string> directory = output.empty() ? std::nullopt : std::optional(output.string());
  f("output", directory);
  output = with_home_expanded(directory.value_or(""));

  f.check(!seed.empty() && std::set(seed.begin(), seed.end()).size() == seed.size(), "seed",
          "needs one number, or a list of different numbers.");
  f.check(parse_device_name(device).has_value(), "device", unknown_device_message(device));
  check_monitor(f, *this);
}

}  // namespace graphfit
