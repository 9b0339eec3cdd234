#pragma once

#include "app/json.h"
#include "graphfit/data/dataset.h"

namespace graphfit {

/// Turns a report on the questions into one on their related tables.
void add_related(Json& report, const RelatedData& data);

/// The tables of such a report, with an arrow for each link.
std::string draw_schema(const Json& report);

}  // namespace graphfit
