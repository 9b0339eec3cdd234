#include "graphfit/train/config.h"

#include <set>

#include "core/fail.h"
#include "core/text.h"
#include "memory/device_name.h"

namespace graphfit {

std::vector<std::string> enum_names(Precision /*precision*/) { return {"float32", "float64"}; }

void TrainOptions::describe(Fields& f) {
  f("epochs", epochs, at_least(1));
  f("patience", patience, at_least(1));
  f("monitor", monitor);
  f("eval_every", eval_every, at_least(1));
  f("precision", precision);
  f("deterministic", deterministic);
}

void Config::describe(Fields& f) {
  f("seed", seed, at_least(0));
  if (seed.size() == 1) f.record("seed", Setting::scalar(std::to_string(seed[0])));
  f("device", device);
  f.required("data", data);
  f.required("task", task);
  f.required("model", model);
  f("loss", loss);
  f("metrics", metrics);
  f("sampler", sampler);
  f("batch", batch);
  f("memory", memory);
  f("optimizer", optimizer);
  f("train", train);
  std::optional<std::string> directory = output.empty() ? std::nullopt : std::optional(output.string());
  f("output", directory);
  output = with_home_expanded(directory.value_or(""));

  f.check(!seed.empty() && std::set(seed.begin(), seed.end()).size() == seed.size(), "seed",
          "needs one number, or a list of different numbers.");
  f.check(parse_device_name(device).has_value(), "device", unknown_device_message(device));
  std::vector<std::string> scores;
  scores.reserve(metrics.size() + 2);
  for (const Recipe<Metric>& metric : metrics) scores.push_back("val_" + metric.name());
  scores.insert(scores.end(), {"val_loss", "train_loss"});
  f.check(std::set(scores.begin(), scores.end()).size() == scores.size(), "metrics", "names a metric twice.");
  if (train.monitor) {
    f.check(std::ranges::find(scores, *train.monitor) != scores.end(), f.field().member("train").member("monitor"),
            fmt::format("unknown score {}. {}", excerpt(*train.monitor), suggest(*train.monitor, scores)));
  }
}

}  // namespace graphfit
