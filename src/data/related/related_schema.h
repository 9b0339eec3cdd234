#pragma once

#include "data/related/related_data.h"
#include "graphfit/data/options.h"
#include "graphfit/data/schema.h"

namespace graphfit {

/// How the rows of related tables become inputs: `Schema::related`. It holds nothing from after the training period.
struct RelatedSchema {
  struct Inputs {
    std::string table{};
    /// A number is scaled by its mean and deviation. A matrix stays as it is.
    std::vector<Schema::Feature> features{};
    std::vector<Schema::Feature> calendar{};  ///< of the table's own time, if that is read
    std::vector<std::string> keys{};          ///< that have a learnt vector
    std::vector<Schema::Feature> labels{};    ///< the targets, which later questions may see
  };

  std::vector<Inputs> tables{};
  std::vector<std::string> relations{};
  double period = 0;               ///< from the first row to the last training question; 0 without times
  bool asks_at_own_times = false;  ///< the questions are the rows of a table with times, as in a ledger
  bool has_dates = false;          ///< otherwise any times are plain numbers
};

/// Fills in `schema.related` and `schema.sequences`, for a schema that has its targets. `split` is of the questions.
void fit_related(Schema& schema, const Dataset& dataset, const DataOptions& options, const Tensor& split);

/// `data.history_until`, or infinity.
double end_of_history(const RelatedData& data, const DataOptions& options);

/// The table and the column that TABLE.COLUMN names, or a column that only one table has. `key` is the option.
std::pair<int32_t, std::string> find_table_column(const RelatedData& data, const std::string& name,
                                                  std::string_view key);

/// Whether the table's rows are the questions, or come from the same file.
bool holds_questions(const RelatedData& data, int32_t table);

}  // namespace graphfit
