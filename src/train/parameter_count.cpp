#include "train/parameter_count.h"

#include "core/fail.h"
#include "core/headroom.h"
#include "core/muted_warnings.h"
#include "core/text.h"
#include "exec/budget/memory_plan.h"
#include "graphfit/core/bytes.h"
#include "graphfit/nn/pretrained_encoder.h"
#include "memory/device_name.h"
#include "nn/ranking/touched_rows.h"
#include "nn/shapes_only.h"
#include "train/assembly.h"

namespace graphfit {
namespace {

/// By the key that decides them.
using ParameterCounts = std::map<std::string, double>;

bool fine_tunes(const Config& config) {
  return std::ranges::any_of(config.model.encoder, [](const EncoderOptions& encoder) {
    const auto* pretrained = encoder.type.options<PretrainedEncoder>();
    return pretrained != nullptr && pretrained->train.top() > 0;
  });
}

std::string key_of_stage(const ModelOptions& options, const std::string& name) {
  if (options.assemble) return "model";
  if (name == "input") return "model.embedding";
  if (name.starts_with("encoder")) return "model.encoder";
  if (name == "decoder") return "model.decoder";
  int64_t depth = name.starts_with("layer") ? parse_integer(name.substr(5)).value_or(0) : INT64_MAX;
  for (size_t i = 0; i < options.layers.size(); depth -= options.layers[i++].repeat) {
    if (depth < options.layers[i].repeat || i + 1 == options.layers.size()) return fmt::format("model.layers.{}", i);
  }
  return "model";
}

ParameterCounts count_of(const Model& model, const ModelOptions& options) {
  ParameterCounts counts;
  const auto by_rows = touched_rows_of(model);
  for (const auto& parameter : model.named_parameters()) {
    if (by_rows.contains(parameter.key())) continue;  // it finds room of its own
    const std::string& path = parameter.key();
    counts[key_of_stage(options, path.substr(0, path.find('.')))] += static_cast<double>(parameter.value().numel());
  }
  return counts;
}

/// Empty if some part needs real values to be made.
ParameterCounts count_without_making(const Config& config, const PreparedData& data) {
  ParameterCounts counts;
  try {
    const MutedWarnings muted;
    with_shapes_only([&] { counts = count_of(Model(make_parts(config, data)), config.model); });
  } catch (const c10::Error&) {
    counts.clear();
  }
  return counts;
}

/// That the device holds for each parameter, at the least.
double bytes_of_a_parameter(const Config& config, at::Device device) {
  const bool has_moments = config.optimizer.options<Adam>() != nullptr || config.optimizer.options<AdamW>() != nullptr;
  const int copies = 2 + (has_moments ? 2 : 0) + (device.is_cpu() ? 1 : 0);  // the best weights lie on the host
  return copies * (config.train.precision == Precision::float64 ? 8 : 4);
}

void check_counts(const ParameterCounts& counts, const Config& config, at::Device device, const Headroom& room) {
  double parameters = 0;
  for (const auto& [key, count] : counts) parameters += count;
  const double bytes = parameters * bytes_of_a_parameter(config, device);
  if (bytes <= static_cast<double>(room.bytes)) return;
  const std::string& key = std::ranges::max_element(counts, {}, &ParameterCounts::value_type::second)->first;
  fail<DoesNotFit>(
      "{}: makes {:.0f} of the model's {:.0f} parameters. With their gradients, optimizer state and best weights they "
      "take at least {}, but {}.\n{}, or raise memory.budget; with auto, graphfit plan shows all that the job needs.",
      key, counts.at(key), parameters, format_bytes(static_cast<int64_t>(std::min(bytes, 0x1p62))), room.reason,
      key == "model.encoder" && fine_tunes(config) ? "Freeze the encoder with train: none, train fewer of its layers"
      : key.starts_with("model.layers")            ? "Lower its width or repeat"
                                                   : "Make that smaller");
}

}  // namespace

void make_within_machine(const Config& config, const char* part, const std::function<void()>& make) {
  DeviceMemory* memory = memory_of(choose_device_within(config.device, config.memory.budget).device);
  try {
    std::optional<MemoryCap> cap;
    if (memory != nullptr) cap.emplace(*memory, memory->available());
    return make();
  } catch (const std::exception& error) {
    if (memory == nullptr || !is_out_of_memory(error)) throw;
  }
  memory->release_cached();
  fail<DoesNotFit>("there is no room for the {}: {}\n{}, or free memory there.", in_words(part),
                   describe_shortage(*memory),
                   fine_tunes(config) ? "Freeze the encoder with train: none" : "Make the model smaller");
}

Executor make_counted_executor(const Config& config, PreparedData& data) {
  constexpr int64_t small_model_bytes = 48 << 20;  // with its gradients
  const at::Device device = choose_device_within(config.device, config.memory.budget).device;
  const Headroom room = headroom_on(device, config.memory.budget);
  std::optional<Executor> made;
  if (DeviceMemory* host = memory_of(at::kCPU)) {
    const MemoryCap small(*host, host->used() + small_model_bytes);
    try {
      made.emplace(make_executor(config, data));
    } catch (const std::exception& error) {
      if (!is_out_of_memory(error)) throw;
    }
    if (!made) check_counts(count_without_making(config, data), config, device, room);
  }
  if (!made)
    make_within_machine(config, "parameters and their gradients", [&] { made.emplace(make_executor(config, data)); });
  check_counts(count_of(made.value().model(), config.model), config, device, room);
  return std::move(made.value());
}

}  // namespace graphfit
