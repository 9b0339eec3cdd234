#include "data/tokenizer.h"

#include <utf8proc.h>

#include <array>

namespace graphfit {
namespace {

std::vector<int32_t> composed_code_points(std::string_view text) {
  constexpr int32_t replacement = 0xFFFD;
  std::vector<int32_t> points;
  while (!text.empty()) {
    int32_t point = 0;
    const auto bytes = utf8proc_iterate(reinterpret_cast<const uint8_t*>(text.data()), std::ssize(text), &point);
    points.push_back(bytes > 0 ? point : replacement);
    text.remove_prefix(bytes > 0 ? bytes : 1);
  }
  const auto options = static_cast<utf8proc_option_t>(UTF8PROC_COMPOSE | UTF8PROC_STABLE);  // NOLINT(clang-analyzer-*)
  points.resize(utf8proc_normalize_utf32(points.data(), std::ssize(points), options));
  return points;
}

void append_code_point(std::string& text, int32_t point) {
  std::array<uint8_t, 4> bytes{};
  text.append(bytes.begin(), bytes.begin() + utf8proc_encode_char(point, bytes.data()));
}

/// Letters, marks and numbers.
bool is_in_words(int32_t point) {
  const utf8proc_category_t category = utf8proc_category(point);
  return point == '_' || (category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_NO);
}

bool is_han_or_kana(int32_t point) {
  return (point >= 0x3040 && point <= 0x30FF) || (point >= 0x3400 && point <= 0x9FFF) ||
         (point >= 0xF900 && point <= 0xFAFF) || (point >= 0x20000 && point <= 0x323AF);
}

}  // namespace

std::vector<std::string> tokenize(std::string_view text, Tokens tokens) {
  std::vector<std::string> found;
  bool is_open = false;
  for (const int32_t point : composed_code_points(text)) {
    if (tokens == Tokens::chars) {
      append_code_point(found.emplace_back(), point);
    } else if (is_in_words(point)) {
      if (!is_open || is_han_or_kana(point)) found.emplace_back();
      append_code_point(found.back(), utf8proc_tolower(point));
    }
    is_open = is_in_words(point) && !is_han_or_kana(point);
  }
  return found;
}

}  // namespace graphfit
