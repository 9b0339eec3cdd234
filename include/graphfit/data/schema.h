#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "graphfit/data/reader.h"
#include "graphfit/data/task.h"
#include "graphfit/graph/features.h"

namespace graphfit {

struct RankingSchema;
struct RelatedSchema;

/// How columns become a model's inputs and targets. It is fitted once and saved with the run, so that other data is
/// encoded in the same way whatever its column order and categories.
struct Schema {
  struct Feature {
    Column column;
    /// For a numeric column, each component's mean over the training split. In a feature it replaces blanks.
    std::vector<double> means{};
    std::vector<double> deviations{};  ///< of a target in regression; in forecasting, the two are its shift and scale

    /// Of a skewed column, which becomes asinh(x / unit) before all else; otherwise 0.
    double unit = 0;
    /// Taken off in float64, where float32 could not tell the column's values apart.
    double origin = 0;
    bool flags_blanks = false;
    /// Of a time, in seconds. Its mean and deviation are the middle and half the length of the training period.
    std::vector<double> cycles{};
    DateOrder dates = DateOrder::day_first;
    std::string positive{};  ///< of a target, if `data.positive` named it
  };

  /// From the outputs for two classes, or for links, to a decision. It is fitted to the validation split when a run
  /// ends.
  struct Decision {
    double threshold = 0.5;  ///< the least probability that counts as positive
    /// The probability of a link is sigmoid(slope * output + shift).
    double slope = 1;
    double shift = 0;
  };

  /// What an encoder reads, or a decoder writes.
  struct Sequence {
    std::vector<std::string> columns{};
    Tokens tokens = Tokens::words;
    std::optional<int64_t> max_length{};
    std::vector<std::string> vocabulary{};  ///< from the id `token::first` on
    std::vector<double> means{};            ///< of each channel in training; they replace blanks
    std::vector<double> shifts{};
    std::vector<double> scales{};
    ModelSource tokenizer{};  ///< of subwords, with the number of its ids
    int64_t subwords = 0;
    std::string prompt{};  ///< which a sentence-transformer puts before each text
    bool lowers = false;   ///< whether it then takes the text in lower case

    /// Words are joined by spaces, and an unknown token is U+FFFD.
    std::string text_of(std::span<const int32_t> ids) const;
  };

  TaskRecipe task{};
  /// Side by side, they are the outputs. Classification has one, whose categories are the classes; links have none.
  std::vector<Feature> targets{};
  std::vector<int64_t> class_counts{};  ///< in the training split
  std::vector<Feature> features{};
  std::vector<std::vector<double>> transforms{};  ///< what each one's `fit` returned
  std::vector<Sequence> sequences{};
  std::optional<Sequence> target_sequence{};
  std::vector<std::string> series_order{};  ///< of the nodes under `data.adjacency`, whose matrix may have no names
  int64_t split_hash = 0;                   ///< tells whether the run's own data still splits as it did
  /// Under a config's `heads`, each one's name, task, targets and class counts.
  std::vector<Schema> heads{};
  std::string head_name{};
  std::optional<Decision> decision{};
  std::optional<int64_t> edges{};                  ///< of the dataset that it was fitted to
  std::shared_ptr<const RelatedSchema> related{};  ///< in place of `features`; opaque outside the library
  std::shared_ptr<const RankingSchema> ranking{};  ///< likewise opaque

  const std::vector<std::string>& classes() const { return targets.at(0).column.categories; }
  /// Of two classes: the one that was named; or 1, yes or true against 0, -1, no or false; or the rarer in training.
  std::optional<int64_t> positive_class() const;
  /// Whether an early release wrote it, which read tables and scored two classes and links in another way.
  bool is_early() const { return !edges; }
  int64_t outputs() const;

  /// The types that make a reader see these columns as they were seen in training.
  ColumnTypes column_types() const;

  void save(const std::filesystem::path& path) const;
  static Schema load(const std::filesystem::path& path);
};

}  // namespace graphfit
