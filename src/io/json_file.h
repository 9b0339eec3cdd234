#pragma once

#include <nlohmann/json.hpp>

#include "io/byte_stream.h"

namespace graphfit {

/// In any encoding that `LineReader` takes. Python's NaN is null.
nlohmann::json read_json(std::unique_ptr<ByteStream> stream);

}  // namespace graphfit
