#pragma once

#include <string>
#include <string_view>

namespace graphfit {

/// A byte that is not UTF-8 becomes U+FFFD.
std::u32string code_points(std::string_view text);
void append_utf8(std::string& text, char32_t point);
std::string to_utf8(std::u32string_view points);

bool is_ascii(std::string_view text);
bool is_utf8(std::string_view text);

/// In the form NFC, so that an accent compares equal however it was typed.
std::string composed(std::string_view text);

/// Letter by letter, whatever stands around them.
std::u32string lowered(std::u32string_view text);

/// Unicode's White_Space.
bool is_white_space(char32_t point);
std::string trim_white_space(std::string_view text);

}  // namespace graphfit
