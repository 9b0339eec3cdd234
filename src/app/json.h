#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace graphfit {

using Json = nlohmann::ordered_json;

/// Indented. A path need not be valid UTF-8, so bad bytes are replaced.
inline std::string to_text(const Json& json) { return json.dump(2, ' ', false, Json::error_handler_t::replace); }

}  // namespace graphfit
