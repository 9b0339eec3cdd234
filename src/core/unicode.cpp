#include "core/unicode.h"

#include <utf8proc.h>

#include <array>

namespace graphfit {

std::u32string code_points(std::string_view text) {
  std::u32string points;
  while (!text.empty()) {
    int32_t point = 0;
    const auto bytes = utf8proc_iterate(reinterpret_cast<const uint8_t*>(text.data()), std::ssize(text), &point);
    points.push_back(bytes > 0 ? point : U'\uFFFD');
    text.remove_prefix(bytes > 0 ? bytes : 1);
  }
  return points;
}

void append_utf8(std::string& text, char32_t point) {
  std::array<uint8_t, 4> bytes{};
  text.append(reinterpret_cast<const char*>(bytes.data()),
              utf8proc_encode_char(static_cast<int32_t>(point), bytes.data()));
}

std::string to_utf8(std::u32string_view points) {
  std::string text;
  for (const char32_t point : points) append_utf8(text, point);
  return text;
}

bool is_white_space(char32_t point) {
  const utf8proc_category_t category = utf8proc_category(static_cast<int32_t>(point));
  return (point >= '\t' && point <= '\r') || point == 0x85 ||
         (category >= UTF8PROC_CATEGORY_ZS && category <= UTF8PROC_CATEGORY_ZP);
}

}  // namespace graphfit
