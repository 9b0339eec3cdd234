#include "core/unicode.h"

#include <utf8proc.h>

#include <array>
#include <cstdlib>
#include <memory>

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

bool is_ascii(std::string_view text) {
  unsigned bits = 0;
  for (const char letter : text) bits |= static_cast<unsigned char>(letter);
  return bits < 0x80;
}

bool is_utf8(std::string_view text) {
  for (int32_t point = 0; !text.empty();) {
    const auto bytes = utf8proc_iterate(reinterpret_cast<const uint8_t*>(text.data()), std::ssize(text), &point);
    if (bytes < 0) return false;
    text.remove_prefix(bytes);
  }
  return true;
}

std::string composed(std::string_view text) {
  if (is_ascii(text)) return std::string(text);
  uint8_t* made = nullptr;
  const auto length =
      utf8proc_map(reinterpret_cast<const uint8_t*>(text.data()), std::ssize(text), &made,
                   static_cast<utf8proc_option_t>(UTF8PROC_STABLE | UTF8PROC_COMPOSE));  // NOLINT(*EnumCastOutOfRange)
  const std::unique_ptr<uint8_t, decltype(&std::free)> owner(made, &std::free);
  return length < 0 ? std::string(text) : std::string(reinterpret_cast<const char*>(made), length);
}

std::u32string lowered(std::u32string_view text) {
  std::u32string lower;
  for (const char32_t point : text) {
    lower.push_back(utf8proc_tolower(static_cast<int32_t>(point)));
    if (point == U'İ') lower.push_back(U'\u0307');  // the one letter whose lower case is two
  }
  return lower;
}

bool is_white_space(char32_t point) {
  const utf8proc_category_t category = utf8proc_category(static_cast<int32_t>(point));
  return (point >= '\t' && point <= '\r') || point == 0x85 ||
         (category >= UTF8PROC_CATEGORY_ZS && category <= UTF8PROC_CATEGORY_ZP);
}

std::string trim_white_space(std::string_view text) {
  const std::u32string all = code_points(text);
  std::u32string_view points = all;
  while (!points.empty() && is_white_space(points.front())) points.remove_prefix(1);
  while (!points.empty() && is_white_space(points.back())) points.remove_suffix(1);
  return to_utf8(points);
}

}  // namespace graphfit
