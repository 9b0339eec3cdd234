#pragma once

// Bytes to UTF-8, through ICU.

#include <optional>
#include <string>
#include <string_view>

namespace graphfit {

bool is_known_encoding(const std::string& name);

/// The encoding of a file that starts so, if ICU is sure of it. Otherwise empty.
std::string evident_encoding(std::string_view start);

/// Nothing if the bytes are not valid in that encoding.
std::optional<std::string> decoded(std::string_view bytes, const std::string& encoding);

}  // namespace graphfit
