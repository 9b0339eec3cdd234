#pragma once

#include "app/json.h"
#include "graphfit/app/explain.h"

namespace graphfit {

Json explanation_to_json(const Explanation& explanation);
/// The largest few of each list.
std::string format_explanation(const Explanation& explanation);
/// The same as HTML, with a picture of the neighbourhood. It needs no style sheet and no script.
std::string draw_explanation(const Explanation& explanation);

}  // namespace graphfit
