#pragma once

#include <string>

#include "app/json.h"
#include "graphfit/train/plan.h"

namespace graphfit {

Json plan_to_json(const Plan& plan);
std::string format_plan(const Plan& plan);

std::string describe_chunking(const Chunking& chunking);

}  // namespace graphfit
