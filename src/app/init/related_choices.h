#pragma once

// The steps of `init` for related tables.

#include "app/init/config_text.h"
#include "app/init/draft.h"
#include "data/related/table_source.h"

namespace graphfit {

/// If the data is a database that no option describes yet, this lists its tables.
void choose_database(DataOptions& data, std::map<std::string, std::string>& reasons);

/// The same for tables that are known to be one.
void choose_tables_of(const TableSource& source, DataOptions& data, std::map<std::string, std::string>& reasons);

/// Reads related tables, and finds the questions, the task and the features. False for any other data. With no target
/// in sight, it leaves the questions and the task to the user.
bool choose_related(Draft& draft, const std::optional<std::string>& target);

/// Makes related tables of one table that is split by time and has columns of ids. False for any other draft.
bool choose_ledger(Draft& draft);

void write_related_model(const Draft& draft, ConfigText& config);

}  // namespace graphfit
