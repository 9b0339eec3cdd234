#include "graphfit/core/bytes.h"

#include <array>
#include <cmath>

#include "core/fail.h"
#include "core/text.h"

namespace graphfit {
namespace {

std::string format_scaled(int64_t bytes, double (*round)(double)) {
  constexpr std::array units{"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  auto value = static_cast<double>(bytes);
  size_t unit = 0;
  for (; std::abs(value) >= 1024; ++unit) value /= 1024;
  int decimals = 0;
  if (unit > 0 && std::abs(value) < 100) decimals = std::abs(value) < 10 ? 2 : 1;
  const double scale = std::pow(10, decimals);
  return fmt::format("{:.{}f} {}", round(value * scale) / scale, decimals, units.at(unit));
}

}  // namespace

std::optional<int64_t> parse_bytes(std::string_view text) {
  std::string word = lower_case(trim(text));
  std::erase(word, '_');
  const size_t digits = word.find_last_of("0123456789.") + 1;
  const auto number = parse_real(std::string_view(word).substr(0, digits));
  std::string_view unit = trim(std::string_view(word).substr(digits));

  double scale = 1;
  if (const size_t power = unit.empty() ? std::string_view::npos : std::string_view("kmgtp").find(unit[0]);
      power != std::string_view::npos) {
    unit.remove_prefix(1);
    if (!unit.empty() && unit != "b" && unit != "i" && unit != "ib") return std::nullopt;
    scale = std::pow(unit == "b" ? 1000 : 1024, power + 1);
  } else if (!unit.empty() && unit != "b" && unit != "bytes") {
    return std::nullopt;
  }
  if (!number || *number < 0 || *number * scale >= 0x1p62) return std::nullopt;
  return std::llround(*number * scale);
}

std::string format_bytes(int64_t bytes) {
  return format_scaled(bytes, [](double value) { return std::round(value); });
}

std::string format_bytes_up(int64_t bytes) {
  return format_scaled(bytes, [](double value) { return std::ceil(value); });
}

}  // namespace graphfit
