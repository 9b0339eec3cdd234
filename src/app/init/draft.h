#pragma once

#include <map>

#include "app/init/task_guess.h"
#include "graphfit/data/options.h"

namespace graphfit {

/// What `init` has decided so far.
struct Draft {
  DataOptions data;
  std::map<std::string, std::string> reasons{};  ///< by key of `data`
  Dataset dataset{};
  TaskGuess guess{};

  std::vector<const Column*> times{};
  /// float64 [rows] The class or the number to predict, of several the first, with NaN for a blank.
  Tensor labels{};
  Tensor is_training{};  ///< bool [rows], under the seed 0 and in the first fold

  bool learns_ids = false;
  const Column* sequence = nullptr;  ///< for an encoder
  std::vector<std::string> texts{};  ///< the same in related tables, as TABLE.COLUMN
  bool has_node_features = false;
  bool has_edge_features = false;
  bool has_weights = false;
  bool has_many_categories = false;  ///< in a node column
  int64_t examples = 0;              ///< that have a label
  int64_t training_examples = 0;
  std::optional<double> positive_share{};  ///< of two classes, outside a test split

  const Graph& graph() const { return dataset.graph; }
  Level level() const { return level_of(guess.task); }
  bool is_over_time() const { return guess.steps > 0; }
  bool predicts_links() const { return guess.target == nullptr && !is_over_time(); }
  bool is_table() const { return graph().num_edges() == 0 && !dataset.is_collection; }
  bool lacks_features() const { return !has_node_features && sequence == nullptr && !is_table(); }

  /// Adds to the comment on a key of `data`.
  void explain(const std::string& key, const std::string& reason) {
    std::string& own = reasons[key];
    own += (own.empty() ? "" : "; ") + reason;
  }
};

/// The first thousand of those that a column has.
std::span<const std::string> some_values(const Column& column);
bool name_has(const Column& column, std::initializer_list<const char*> words);
/// Whether nearly all its cells are dates or times of day, or it is named so and holds Unix times.
bool holds_times(const Dataset& dataset, const Column& column);
/// In a value of a column of texts or series.
double mean_words(const Column& column);

/// The steps of `init`, in their order. Each rule goes by what the data is like, and none by which data it is.
///
/// Says what the files are, reads them, and guesses the task.
void choose_files_and_task(Draft& draft, const std::optional<std::string>& target);
/// The blanks of the target and of times, the split, and the positive class.
void choose_examples(Draft& draft);
/// What each other column is.
void choose_columns(Draft& draft);

}  // namespace graphfit
