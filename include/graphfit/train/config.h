#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "graphfit/batching/options.h"
#include "graphfit/data/learning_task.h"
#include "graphfit/memory/options.h"
#include "graphfit/nn/model.h"
#include "graphfit/sampling/sampler.h"
#include "graphfit/train/loss.h"
#include "graphfit/train/metrics.h"
#include "graphfit/train/optimizers.h"
#include "graphfit/train/rate_schedules.h"

namespace graphfit {

/// For `bfloat16`, see `Model::set_bfloat16`. `tf32` lets a GPU's tensor cores round the operands of dense products to
/// 11 bits, and on the CPU is `float32`.
enum class Precision { float32, float64, bfloat16, tf32 };
std::vector<std::string> enum_names(Precision);

/// The `train` section of a config.
struct TrainOptions {
  int64_t epochs = 100;
  std::optional<int64_t> patience{};  ///< stop after this many epochs with no better monitored score
  /// `val_<metric>`, `val_loss` or `train_loss`. By default the first metric, or with no validation split the last
  /// epoch.
  std::optional<std::string> monitor{};
  int64_t eval_every = 1;
  double warmup = 0;  ///< the epochs over which the learning rates rise from 0, step by step
  Recipe<RateSchedule> schedule = recipe<RateSchedule>("constant");
  std::optional<double> clip{};  ///< the largest norm of a step's whole gradient
  Precision precision = Precision::float32;
  bool deterministic = true;           ///< see `set_deterministic`
  std::filesystem::path start_from{};  ///< a run directory or a safetensors file, for the first weights

  void describe(Fields& f);
};

/// The `checkpoint` section of a config. A checkpoint is due when either says so.
struct CheckpointOptions {
  std::optional<int64_t> epochs{};  ///< by default after each, unless saving would then take over 5% of the time
  double seconds = 600;

  void describe(Fields& f) {
    f("epochs", epochs, at_least(1));
    f("seconds", seconds, at_least(0));
  }
};

/// `threshold`: the probability above which two classes give the positive one, and a pair is a link. Without either
/// member it is 0.5 for classes, and chosen on validation for links.
struct Threshold {
  bool from_validation = false;
  std::optional<double> probability{};

  Setting bind(const Field& field);
};

Recipe<Loss> default_loss(Task task);
std::vector<Recipe<Metric>> default_metrics(Task task);

/// One entry of `heads`: a target that is learnt beside others, from the same layers.
struct HeadOptions {
  std::string name{};
  TaskRecipe task{};
  std::vector<std::string> target{};      ///< by default the name
  Recipe<Loss> loss{};                    ///< by default the task's
  std::vector<Recipe<Metric>> metrics{};  ///< likewise
  double weight = 1;                      ///< of its mean loss in the sum

  void describe(Fields& f);
};

/// A whole job. Members are named like the keys in docs/config.md.
struct Config {
  std::vector<int64_t> seed{0};  ///< several repeat the run
  std::string device = "auto";
  DataOptions data{};
  TaskRecipe task{};
  ModelOptions model{};
  Recipe<Loss> loss{};                    ///< `default_loss` if not set
  std::vector<Recipe<Metric>> metrics{};  ///< `default_metrics` if empty
  Recipe<Sampler> sampler = recipe<ShuffleSampler>("shuffle");
  BatchOptions batch{};
  MemoryOptions memory{};
  Recipe<Optimizer> optimizer = recipe<Adam>("adam");
  TrainOptions train{};
  CheckpointOptions checkpoint{};
  std::filesystem::path output{};    ///< relative to the working directory
  std::vector<HeadOptions> heads{};  ///< in place of `task`, `data.target`, `loss` and `metrics`
  Threshold threshold{};

  void describe(Fields& f);
};

}  // namespace graphfit
