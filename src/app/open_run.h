#pragma once

#include <functional>
#include <memory>

#include "app/stored_run.h"
#include "graphfit/app/predict.h"

namespace graphfit {

/// A stored run that predicts again and again under the same options. It reads its files once, and answers a small
/// request with a model that it keeps, and without probes.
class OpenRun {
 public:
  OpenRun(const std::filesystem::path& directory, PredictOptions options, const Registry& registry);
  OpenRun(const OpenRun&) = delete;
  OpenRun& operator=(const OpenRun&) = delete;
  ~OpenRun();

  /// `choose_data` tells each single run what to read.
  Predictions predict(const std::function<void(StoredRun&)>& choose_data);

  struct Single;

 private:
  PredictOptions options_;
  std::vector<Single> runs_;
};

}  // namespace graphfit
