#pragma once

#include "graphfit/train/trainer.h"

namespace graphfit {

/// One metric on the test split, or else on the validation split, as a mean over the runs.
struct Verdict {
  std::string part;  ///< "test" or "val"
  std::string metric;
  double score = 0;
  double low = 0;  ///< of a 95% bootstrap interval; NaN if there is none
  double high = 0;
  std::string baseline{};
  double baseline_score = 0;
  /// Whether the model is the better one on 97.5% of the resamples; nothing if that cannot be told.
  std::optional<bool> beats_baseline{};
  std::optional<double> without_edges{};
};

/// `without_edges` are the runs that `--compare` adds.
std::vector<Verdict> verdicts_of(const std::vector<Summary>& runs, const std::vector<Summary>& without_edges = {});

/// Whether an epoch's score of that name is at the threshold 0.5, which the end of the run will replace.
bool awaits_threshold(const Config& config, const std::string& score);

/// Such as "the constant predictor".
std::string baseline_in_words(const std::string& baseline);
/// A line for each.
std::string format_verdicts(const std::vector<Verdict>& verdicts);

/// What a user should know before trusting the scores, in a sentence each.
std::vector<std::string> doubts_about(const Config& config, const std::vector<Summary>& runs);

}  // namespace graphfit
