#include "io/json_file.h"

#include "core/text.h"
#include "io/limits.h"
#include "io/line_reader.h"

namespace graphfit {

nlohmann::json read_json(std::unique_ptr<ByteStream> stream) {
  const std::string name = stream->name();
  const std::string given = read_text(std::move(stream));
  std::string text;
  bool is_quoted = false;
  for (int64_t i = 0, depth = 0, line = 1; i < std::ssize(given); ++i) {
    const char letter = given[i];
    if (!is_quoted && letter == 'N' && given.compare(i, 3, "NaN") == 0) {
      text += "null";
      i += 2;
      continue;
    }
    text += letter;
    if (is_quoted && letter == '\\') text += given[++i];
    if (letter == '"') is_quoted = !is_quoted;
    if (letter == '\n') ++line;
    if (!is_quoted && (letter == '[' || letter == '{')) limit::check_nesting(++depth, name, line);
    if (!is_quoted && (letter == ']' || letter == '}')) --depth;
  }
  try {
    return nlohmann::json::parse(text, nullptr, /*allow_exceptions=*/true, /*ignore_comments=*/false);
  } catch (const nlohmann::json::exception& error) {
    fail("{}: is not valid JSON: {}.", name, without_json_prefix(error.what()).substr(0, 300));
  }
}

}  // namespace graphfit
