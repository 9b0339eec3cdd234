#pragma once

#include "data/related/related_data.h"
#include "data/related/table_source.h"

namespace graphfit {

/// Whether the questions are that table's own rows. Without `data.examples`, a lone table's are.
bool asks_own_rows_of(const std::string& table, const ReadOptions& options);

/// The dataset whose nodes are the questions of `options.examples`; without those it has no node. A file of them is
/// read from `source`. `asked_at` has the times of a table's own rows, if they are not asked about at theirs.
Dataset with_questions(RelatedData data, const TableSource* source, const ReadOptions& options, Times asked_at = {});

/// The same from questions that are complete, and their columns.
Dataset dataset_of_questions(RelatedData data, Dataset columns);

}  // namespace graphfit
