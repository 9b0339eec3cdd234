#pragma once

#include <filesystem>

#include "graphfit/train/config.h"
#include "graphfit/train/evaluate.h"

namespace graphfit {

using HeldData = std::function<Dataset(const ReadOptions&)>;

/// A run directory, opened to be used with overrides of where and how it runs.
class StoredRun {
 public:
  StoredRun(std::filesystem::path folder, const std::vector<std::string>& overrides, const Registry& registry);

  /// The folders of its seeds and folds, or none if it is a single run.
  std::vector<std::filesystem::path> inner_runs() const;
  /// Of a single run. It also makes `config` read the columns as the run did.
  Schema load_schema();
  void read_from(const std::filesystem::path& data);
  void read_from(HeldData data);
  TensorMap load_weights() const;

  std::filesystem::path directory;
  Config config;

 private:
  bool keeps_format_ = false;
  bool keeps_files_ = false;
  bool keeps_adjacency_ = true;
};

/// `evaluate_run`, on the data that `choose_data` has each single run read.
Scores evaluate_stored(const std::filesystem::path& run, const std::function<void(StoredRun&)>& choose_data,
                       bool is_other_data, const std::vector<std::string>& overrides, const Registry& registry);

}  // namespace graphfit
