#pragma once

#include "kernels/select.h"

namespace graphfit::kernels::cpu {

/// For the queries [begin, end), in float32 and with one slice. Here the queries are [query_count, width].
void run(const Select& args, int64_t begin, int64_t end);

}  // namespace graphfit::kernels::cpu
