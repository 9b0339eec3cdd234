#include "nn/pretrained/weight_files.h"

#include "core/fail.h"

namespace graphfit {

WeightFiles::WeightFiles(const ModelFiles& files, const std::string& landmark) : files_(files) {
  const std::filesystem::path path = files.first_of(
      {"model.safetensors", "model.safetensors.index.json", "pytorch_model.bin", "pytorch_model.bin.index.json"});
  if (path.extension() == ".json") {
    try {
      read_json(path).at("weight_map").get_to(homes_);
    } catch (const nlohmann::json::exception&) {
      fail("{}: has no weight_map from each weight to its file. Copy or download it again.", path.string());
    }
  } else {
    for (const auto& [name, tensor] : mapped(path.filename())) homes_[name] = path.filename();
  }
  const auto found = std::ranges::find_if(homes_, [&](const auto& home) { return home.first.ends_with(landmark); });
  if (found == homes_.end())
    fail("{}: has no weight named like {}, so it does not belong with its config.json.", path.string(), landmark);
  prefix_ = found->first.substr(0, found->first.size() - landmark.size());
}

const StoredTensors& WeightFiles::mapped(const std::string& file) {
  if (!mapped_.contains(file)) {
    const std::filesystem::path path = files_.first_of({file});
    mapped_[file] = path.extension() == ".safetensors" ? map_safetensors(path) : map_torch_checkpoint(path);
  }
  return mapped_.at(file);
}

// Checkpoints that came from TensorFlow call a norm's weight and bias gamma and beta.
std::string WeightFiles::spelt(const std::string& name) const {
  const std::string older = prefix_ + name.substr(0, name.rfind('.')) + (name.ends_with(".bias") ? ".beta" : ".gamma");
  return homes_.contains(older) ? older : prefix_ + name;
}

StoredTensor WeightFiles::get(const std::string& name, at::IntArrayRef shape) {
  const std::string full = spelt(name);
  if (!has(name) || !mapped(homes_.at(full)).contains(full))
    fail("{}: its weights lack {}, which config.json calls for.", files_.name(), full);
  const StoredTensor& stored = mapped(homes_.at(full)).at(full);
  if (stored.shape() != shape) {
    fail("{}: {} is [{}] in the weights, but [{}] by config.json.", files_.name(), full,
         fmt::join(stored.shape(), ", "), fmt::join(shape, ", "));
  }
  if (!at::isFloatingType(stored.type()))
    fail("{}: {} is quantised, which graphfit does not read. Choose the original model.", files_.name(), full);
  return stored;
}

}  // namespace graphfit
