#pragma once

// What the rows that a finished job has kept show. Each is empty where it does not suit the task.

#include "train/job.h"

namespace graphfit {

/// Precision against recall and calibration, or forecasts over time.
std::string draw_held_out(const Job& job);

std::string draw_worst_rows(const Job& job);

}  // namespace graphfit
