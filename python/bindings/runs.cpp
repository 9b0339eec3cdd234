// Training, and the use of a stored run. Configs and results cross as JSON.

#include <chrono>

#include "app/explain/explanation.h"
#include "app/explain/presentation.h"
#include "app/init/first_config.h"
#include "app/open_run.h"
#include "app/prediction_table.h"
#include "app/yaml.h"
#include "core/text.h"
#include "data.h"
#include "engine_call.h"
#include "graphfit/app/config_file.h"
#include "graphfit/app/run.h"
#include "parts.h"
#include "train/loading.h"

namespace graphfit::python {
namespace {

using Overrides = std::vector<std::string>;
using DataArgument = std::variant<std::monostate, std::shared_ptr<HeldDataset>, std::string>;

std::function<void(StoredRun&)> reading(const DataArgument& data) {
  return [data](StoredRun& run) {
    if (const auto* path = std::get_if<std::string>(&data)) run.read_from(std::filesystem::path(*path));
    if (const auto* held = std::get_if<std::shared_ptr<HeldDataset>>(&data)) run.read_from((*held)->as_source());
  };
}

/// Tells Python how training goes. Whatever that raises waits until the run has saved a checkpoint.
class PythonObserver final : public Observer {
 public:
  explicit PythonObserver(py::object watcher) : watcher_(share(std::move(watcher))) {}

  bool reads_step_losses() const override { return false; }
  void on_start(const Trainer& trainer) override { tell("on_start", trainer.config().train.epochs); }
  void on_step(const Trainer& /*trainer*/, const StepReport& report) override {
    const auto now = std::chrono::steady_clock::now();
    if (now - told_ < std::chrono::milliseconds(100)) return;
    told_ = now;
    tell("on_step", report.epoch, report.step, report.steps);
  }
  void on_epoch(const Trainer& /*trainer*/, const EpochReport& report) override {
    Json scores{{"epoch", report.epoch}, {"train_loss", report.train_loss}};
    for (const Score& score : report.val) scores["val_" + score.name] = score.value;
    scores["is_best"] = report.is_best;
    tell("on_epoch", scores.dump());
  }

  bool should_stop() const { return should_stop_; }

 private:
  template <class... Arguments>
  void tell(const char* event, const Arguments&... arguments) {
    const py::gil_scoped_acquire gil;
    should_stop_ = watcher_->attr(event)(arguments...).template cast<bool>();
  }

  SharedObject watcher_;
  std::chrono::steady_clock::time_point told_;
  bool should_stop_ = false;
};

std::string train_from(const std::string& config_or_path, bool is_path, const Overrides& overrides,
                       const std::shared_ptr<HeldDataset>& data, RunOptions options, const py::object& watcher) {
  PythonObserver observer(watcher);
  const Registry parts = registry();
  const EngineCall call;
  Config config =
      is_path ? load_config(config_or_path, overrides, parts) : parse_config(config_or_path, overrides, parts);
  if (data) config.data.held = data->as_source();
  options.observers = {&observer};
  options.should_stop = [&] { return observer.should_stop(); };
  return train(config, options).directory;
}

Json as_json(const Setting& setting) {
  if (setting.shape == Setting::Shape::scalar) {
    if (setting.text == "true" || setting.text == "false") return setting.text == "true";
    if (const auto whole = parse_integer(setting.text); whole && std::to_string(*whole) == setting.text) return *whole;
    const auto real = setting.text.find_first_of(".e") == std::string::npos ? std::nullopt : parse_real(setting.text);
    return real && std::isfinite(*real) ? Json(*real) : Json(setting.text);
  }
  Json json = setting.shape == Setting::Shape::map    ? Json::object()
              : setting.shape == Setting::Shape::list ? Json::array()
                                                      : Json();
  for (const Setting& item : setting.items) (json.is_object() ? json[item.key] : json.emplace_back()) = as_json(item);
  return json;
}

void bind_stored_runs(py::module_& module) {
  py::class_<OpenRun>(module, "OpenRun")
      .def(py::init([](const std::string& directory, bool embeddings, const std::optional<std::string>& split,
                       const std::string& pairs, int64_t max_length, const Overrides& overrides,
                       const std::string& head, const std::optional<std::string>& at, std::optional<int64_t> top) {
        const Registry parts = registry();
        const EngineCall call;
        return std::make_unique<OpenRun>(
            directory, PredictOptions{embeddings, split, pairs, max_length, overrides, head, at, top}, parts);
      }))
      .def("predict", [](OpenRun& run, const DataArgument& data) {
        const Predictions predictions = [&] {
          const EngineCall call;
          return run.predict(reading(data));
        }();
        return as_columns(columns_of(predictions));
      });

  module.def("evaluate", [](const std::string& directory, const DataArgument& data, bool is_other_data,
                            const Overrides& overrides) {
    const Registry parts = registry();
    const EngineCall call;
    std::vector<std::pair<std::string, double>> scores;
    for (const Score& score : evaluate_stored(directory, reading(data), is_other_data, overrides, parts))
      scores.emplace_back(score.name, score.value);
    return scores;
  });
  module.def("explain", [](const std::string& directory, const DataArgument& data, const std::string& id,
                           const std::string& output, const std::string& head, const Overrides& overrides) {
    const Registry parts = registry();
    const EngineCall call;
    const Explanation found = explain_stored(directory, reading(data), {id, output, head, overrides}, parts);
    return std::tuple(to_text(explanation_to_json(found)), format_explanation(found), draw_explanation(found));
  });
}

}  // namespace

void bind_runs(py::module_& module) {
  module.def("train", [](const std::string& config, bool is_path, const Overrides& overrides,
                         const std::shared_ptr<HeldDataset>& data, const std::string& name, bool overwrite, bool resume,
                         bool compare, const py::object& watcher) {
    return train_from(config, is_path, overrides, data,
                      {.name = name, .overwrite = overwrite, .resume = resume, .progress = false, .compare = compare},
                      watcher);
  });
  module.def("first_config",
             [](HeldDataset* data, const std::string& options, const std::optional<std::string>& target) {
               const EngineCall call;
               const Loading loading;
               return first_config(data_options_on(data, options), target);
             });
  module.def("yaml_to_json",
             [](const std::string& text) { return to_text(as_json(parse_yaml(text, {}, /*with_lines=*/false))); });
  bind_stored_runs(module);
}

}  // namespace graphfit::python
