#include "graphfit/core/field.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/fail.h"
#include "core/text.h"

namespace graphfit {

Field::Field(const Setting* given, const Registry* registry, std::string path)
    : given_(given),
      registry_(registry),
      path_(std::move(path)),
      written_at_(given == nullptr ? "" : given->origin.place) {}

std::string Field::place() const {
  return written_at_.empty() || path_.empty() ? written_at_ + path_ : written_at_ + ": " + path_;
}

Field Field::child(const Setting* given, std::string path) const {
  Field field(given, registry_, std::move(path));
  if (field.written_at_.empty()) field.written_at_ = written_at_;
  return field;
}

Field Field::member(std::string_view name) const {
  return child(given_ == nullptr ? nullptr : given_->find(name),
               fmt::format("{}{}{}", path_, path_.empty() ? "" : ".", name));
}

Field Field::item(size_t index) const {
  if (given_ != nullptr && !is(Setting::Shape::list)) return *this;
  return child(given_ == nullptr ? nullptr : &given_->items.at(index), fmt::format("{}[{}]", path_, index));
}

const std::string& Field::text() const {
  if (is(Setting::Shape::list)) fail("takes one value, but got a list.");
  if (is(Setting::Shape::map)) fail("takes one value, but got a mapping.");
  if (!is(Setting::Shape::scalar)) fail("has no value. Give one, or remove the key.");
  return given_->text;
}

int64_t Field::integer() const {
  std::string digits(trim(text()));
  std::erase(digits, '_');
  if (const auto value = parse_integer(digits)) return *value;
  const auto value = parse_real(digits);  // 1e5 and 64.0 are whole numbers too
  if (value && std::abs(*value) < 0x1p53 && *value == std::floor(*value)) return static_cast<int64_t>(*value);
  fail(fmt::format("must be a whole number, but got {}.", excerpt(text())));
}

double Field::real() const {
  const auto value = parse_real(trim(text()));
  if (!value || !std::isfinite(*value)) {
    fail(fmt::format("must be a number such as 0.5 or 1e-3, but got {}.", excerpt(text())));
  }
  return *value;
}

bool Field::boolean() const {
  const std::string word = lower_case(trim(text()));
  if (word == "true" || word == "yes" || word == "on") return true;
  if (word == "false" || word == "no" || word == "off") return false;
  fail(fmt::format("must be true or false, but got {}.", excerpt(text())));
}

std::filesystem::path Field::file() const {
  const std::string name = with_home_expanded(text());
  if (name.empty()) fail("must name a file or folder, but is empty.");
  std::error_code unresolved;
  const auto path = std::filesystem::absolute(given_->origin.directory / name);
  const auto resolved = std::filesystem::weakly_canonical(path.parent_path(), unresolved);
  return unresolved ? path : resolved / path.filename();
}

size_t Field::choice(const std::vector<std::string>& names, std::string_view noun) const {
  const auto match = std::ranges::find(names, lower_case(trim(text())), lower_case);
  if (match == names.end()) fail(fmt::format("unknown {} {}. {}", noun, excerpt(text()), suggest(text(), names)));
  return match - names.begin();
}

void Field::check(double value, const Range& range) const {
  const bool high_enough = range.excludes_low ? value > range.low : value >= range.low;
  const bool low_enough = range.excludes_high ? value < range.high : value <= range.high;
  if (high_enough && low_enough) return;
  std::vector<std::string> rules;
  if (std::isfinite(range.low))
    rules.push_back(fmt::format("{} {}", range.excludes_low ? "above" : "at least", range.low));
  if (std::isfinite(range.high)) {
    rules.push_back(fmt::format("{} {}", range.excludes_high ? "below" : "at most", range.high));
  }
  fail(fmt::format("must be {}, but got {}.", rules.empty() ? "a number" : fmt::to_string(fmt::join(rules, " and ")),
                   value));
}

void Field::fail(const std::string& message) const {
  const std::string where = place();
  throw InputError(where.empty() ? message : where + ": " + message);
}

}  // namespace graphfit
