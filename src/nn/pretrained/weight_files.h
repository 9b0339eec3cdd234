#pragma once

#include "core/digest.h"
#include "io/model_files.h"
#include "io/stored_tensor.h"

namespace graphfit {

/// A pretrained model's weights, in one file or in shards, whichever head was saved with them.
class WeightFiles {
 public:
  /// `landmark` names a weight that the model must have. What precedes it in the files precedes every name.
  WeightFiles(const ModelFiles& files, const std::string& landmark);

  bool has(const std::string& name) const { return homes_.contains(spelt(name)); }
  /// Throws `InputError` unless it is there with that shape.
  StoredTensor get(const std::string& name, at::IntArrayRef shape);

 private:
  std::string spelt(const std::string& name) const;
  const StoredTensors& mapped(const std::string& file);

  const ModelFiles& files_;
  std::string prefix_;
  std::map<std::string, std::string> homes_;  // each weight's file
  std::map<std::string, StoredTensors> mapped_;
};

}  // namespace graphfit
