#include "train/assembly.h"

#include "core/fail.h"
#include "graphfit/memory/device.h"

namespace graphfit {

Executor make_executor(const Config& config, const DataShape& shape, uint64_t seed) {
  set_deterministic(config.train.deterministic);
  auto model = std::make_shared<Model>(config.model, shape, seed);
  model->to(choose_device(config.device));
  if (config.train.precision == Precision::float64) {
    // Module::to would also turn integer buffers into floats.
    for (const auto& [name, tensor] : weights_of(*model)) {
      if (tensor.is_floating_point()) tensor.set_data(tensor.detach().to(at::kDouble));
    }
  }
  return {std::move(model),
          [loss = config.loss.make()](const Tensor& outputs, const Pack& pack) { return (*loss)(outputs, pack); },
          seed};
}

Loader make_evaluation_loader(const Config& config, std::shared_ptr<const Examples> examples, std::string_view part) {
  BatchOptions options = config.batch;
  if (examples->level() == Level::node) options.size = BatchSize::all();  // each step would run the whole graph again
  Loader loader(std::move(examples), nullptr, options);
  warn_of_skips(loader, part);
  return loader;
}

void warn_of_skips(const Loader& loader, std::string_view part) {
  if (loader.oversized().empty()) return;
  warn(fmt::format("skipping {} of the {} {} graphs as too large, such as {}.", loader.oversized().size(),
                   loader.examples().count(), part, loader.examples().name(loader.oversized().front())));
}

}  // namespace graphfit
