#pragma once

#include <optional>
#include <string>
#include <vector>

#include "graphfit/exec/budget.h"
#include "graphfit/train/config.h"

namespace graphfit {

/// Where a job's bytes will go. docs/memory.md explains each figure.
struct Plan {
  struct Stage {
    std::string name;
    int64_t parameter_bytes = 0;
    int64_t activation_bytes = 0;  ///< what it adds to the largest pack's forward pass
  };
  struct Example {
    std::string name;
    PackSize size;
    int64_t bytes = 0;  ///< to train on it alone
  };
  struct Steps {
    int64_t epochs = 0;  ///< how many were planned to find these figures
    double per_epoch = 0;
    double mean_packs = 0;
    int64_t max_packs = 0;
    int64_t skipped_examples = 0;
    int64_t worst_epoch = 0;  ///< the step that would need the most as one pack
    int64_t worst_step = 0;
    PackSize worst_size;
    int64_t worst_uncapped_bytes = 0;  ///< comparable with the budget
  };

  struct Streaming {
    bool in_training = false;  ///< otherwise only in evaluation
    int64_t chunk_edges = 0;   ///< at the most
    int64_t between_layers_bytes = 0;
    int64_t off_device_bytes = 0;  ///< of those; in host memory or a temporary file
  };

  std::string device;
  int64_t budget_bytes = 0;
  std::string budget_source;
  int64_t min_budget_bytes = 0;  ///< for the config's own `oversize` setting
  bool min_is_estimate = false;  ///< extrapolated, since the largest graph could not be tried within the budget
  int64_t room_bytes = 0;        ///< for packs
  int64_t predicted_peak_bytes = 0;
  std::vector<NamedBytes> parts;  ///< they sum to the predicted peak
  std::vector<Stage> stages;
  std::vector<Example> largest;
  std::optional<Steps> steps;        ///< for a job that fits
  std::optional<Chunking> chunking;  ///< for a model with encoders
  std::optional<Streaming> streaming;
  std::string why_inexact;            ///< empty if the caps leave the maths as it is
  std::string refusal;                ///< empty if the job fits
  int64_t overhead_bytes = 0;         ///< of the minimum budget, what the allocator holds beyond the tensors
  std::vector<NamedBytes> outside{};  ///< the host memory that the process may take beside its budget
  std::vector<NamedBytes> mapped{};   ///< files whose pages the system takes back when it needs them
};

/// What `graphfit plan` does: loads the data, builds the model, measures it and plans the epochs, but trains nothing.
/// A job that breaks the budget gives a plan with a `refusal`. Of several seeds, it is for the one that needs the most.
Plan plan(const Config& config);

}  // namespace graphfit
