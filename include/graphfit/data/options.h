#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "graphfit/data/reader.h"
#include "graphfit/graph/transforms.h"

namespace graphfit {

/// A random split, stratified by class or value, whose fractions sum to at most 1; or folds; or a file; or by a column.
struct SplitOptions {
  double train = 0.8;
  double val = 0.1;
  double test = 0.1;
  std::optional<int64_t> seed{};  ///< the run's seed if not given

  /// Repeats the run, with each of this many parts as the test split, and the share `val` of the whole for validation.
  /// With a file, it is the number of its splits to use; by default all.
  std::optional<int64_t> folds{};
  std::optional<int64_t> fold{};  ///< runs only this one, counted from 0
  std::filesystem::path file{};   ///< the ids in each part; docs/data.md has the formats

  std::optional<std::string> group{};  ///< a column; the rows of each value stay together
  std::optional<std::string> time{};   ///< a column, in whose order the parts follow each other
  /// With `time`, where these parts start, in place of all fractions. Their keys are `val` and `test`.
  std::optional<std::string> val_start{};
  std::optional<std::string> test_start{};

  // For tasks that rank.
  /// By part. Without a file for validation, that is the share `val` of the training file.
  std::map<std::string, std::string> files{};
  std::optional<int64_t> last{};  ///< each source's last links test, and as many before those validate

  void describe(Fields& f);
};

/// What a forecasting model learns to give.
enum class Forecast { value, change };
std::vector<std::string> enum_names(Forecast);

/// How a task that ranks draws its negatives: evenly, by their training links, or among the targets of the step.
enum class NegativesFrom { uniform, popularity, step };
std::vector<std::string> enum_names(NegativesFrom);

/// No keys. A task that ranks takes them from the rest of its config.
struct RankingOptions {
  Interactions interactions = Interactions::none;
  bool has_layers = true;    ///< otherwise the graph gets no edges
  bool against_all = false;  ///< a training link stands against all candidates, and has no negatives
  /// A step reads few of the ids' vectors, and so has a gradient and an update only for those.
  bool updates_rows = false;
  int64_t copies = 3;  ///< of the table that a step changes, its optimizer's included
};

/// The `data` section of a config.
struct DataOptions {
  std::filesystem::path path{};
  std::optional<std::string> name{};            ///< a published dataset, which is fetched once unless `path` has it
  std::optional<Recipe<Generator>> generate{};  ///< in place of either
  std::optional<Recipe<Reader>> format{};       ///< otherwise the first of `readers` that recognises the path
  ColumnTypes types{};
  Repairs repair{};
  std::optional<SplitOptions> split{};  ///< otherwise the data's own split, or the default fractions
  std::vector<std::string> target{"label"};
  std::optional<std::vector<std::string>> features{};  ///< otherwise every numeric and categorical column
  bool undirected = false;
  int64_t negatives = 1;  ///< in tasks on links, the pairs without an edge for each link
  std::vector<Recipe<Transform>> transforms{};

  Scaling scaling = Scaling::standard;  ///< of series, by their training values
  int64_t window = 12;                  ///< in forecasting, the steps that a model reads
  int64_t horizon = 1;                  ///< and the steps after them that it predicts
  /// The columns of a table of series that tell the time, coarsest first. Otherwise they are found by name.
  std::optional<std::vector<std::string>> time{};
  /// The graph of a table whose rows are steps and whose columns are nodes: a square table of weights, or edges.
  std::filesystem::path adjacency{};

  // These are no keys. A config takes them from its encoders, decoder, loss and registry.
  std::vector<SequenceOptions> sequences{};
  SequenceOptions target_sequence{};
  std::vector<Recipe<Reader>> readers = builtin_readers();
  std::vector<std::string> series_order{};  ///< from a run's schema
  std::vector<std::string> columns{};       ///< for `Pack::column`; they are features only if `features` lists them

  // What the files are, where their names do not tell.
  std::optional<TableOptions> nodes{};
  std::optional<TableOptions> edges{};
  std::optional<TableOptions> labels{};  ///< further node columns, joined by id
  std::optional<bool> bipartite{};     ///< whether sources and targets are different sets; otherwise as the data shows
  std::vector<std::string> exclude{};  ///< columns that no model reads, and files that are left out
  Blanks missing{};
  std::optional<std::string> encoding{};  ///< of text files whose own is not evident
  std::optional<DateOrder> dates{};       ///< where they could be read in several orders

  std::optional<std::string> positive{};  ///< of two classes; see `Schema::positive_class`
  std::vector<std::string> skewed{};      ///< numeric features that go on a logarithmic scale
  Forecast forecast = Forecast::value;    ///< `change` is from the window's last known value
  /// No key. A run from before these keys sets it: every table then has a header, a single one is nodes, and no labels
  /// are joined unasked.
  bool has_plain_tables = false;

  /// The data is held by the program that runs the job, as Python holds a DataFrame, and has no path.
  bool in_memory = false;
  /// No key. It gives that data, read as the options say.
  std::function<Dataset(const ReadOptions&)> held{};

  // Related tables; see docs/related.md.
  std::map<std::string, RelatedTable> tables{};  ///< by the name of a file, or of a table in a database
  std::optional<ExampleOptions> examples{};
  std::optional<std::string> history_until{};  ///< a time from which no row reaches any question
  std::optional<std::string> label_delay{};    ///< how long a label takes to be known, such as "30 days"
  /// No key. A config that samples neighbours sets it, so that tables without times are never joined into one graph.
  bool samples_neighbors = false;

  NegativesFrom negatives_from = NegativesFrom::uniform;
  bool hide_step_links = false;  ///< from the messages of their own step, as under a neighbour sampler
  RankingOptions ranking{};
  bool asks_about_links = false;  ///< No key. `link_prediction` sets it under `edges.time`.

  void describe(Fields& f);
};

/// Reads or generates the data that `options` name.
Dataset load_dataset(const DataOptions& options);

}  // namespace graphfit
