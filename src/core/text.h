#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace graphfit {

std::string_view trim(std::string_view text);
std::string lower_case(std::string_view text);
std::vector<std::string> split_text(std::string_view text, char separator);
/// The pieces between spaces and tabs.
std::vector<std::string_view> split_words(std::string_view text);

/// The whole of `text` as a number, in any locale; nothing if any of it is left over.
std::optional<int64_t> parse_integer(std::string_view text);
std::optional<double> parse_real(std::string_view text);

/// `Did you mean "width"?` when one of `valid` is near `given`, and otherwise a list of them.
std::string suggest(std::string_view given, const std::vector<std::string>& valid);

/// A path with a leading "~/" replaced, which a shell does not do inside a file or after "key=".
std::string with_home_expanded(std::string path);

/// "1 graph", "3 graphs".
std::string counted(int64_t count, std::string_view noun);

/// The start of `text` in quotes, for messages about input of any length.
std::string excerpt(std::string_view text);

/// With each control character but the line break spelt out, as in "\x1b", so that no terminal obeys it.
std::string printable(std::string_view text);

/// A message of the JSON library, less the "[json.exception...] " that starts it.
inline std::string_view without_json_prefix(std::string_view message) { return message.substr(message.find(' ') + 1); }

}  // namespace graphfit
