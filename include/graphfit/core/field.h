#pragma once

#include <cstdint>
#include <filesystem>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "graphfit/core/setting.h"

namespace graphfit {

class Registry;

/// The numbers that an option accepts.
struct Range {
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();
  bool excludes_low = false;
  bool excludes_high = false;
};

constexpr Range at_least(double low) { return {.low = low}; }
constexpr Range above(double low) { return {.low = low, .excludes_low = true}; }
constexpr Range between(double low, double high) { return {.low = low, .high = high}; }
/// [low, high)
constexpr Range at_least_and_below(double low, double high) {
  return {.low = low, .high = high, .excludes_high = true};
}

/// One option: its setting, if the config gives one, and its place for error messages.
/// Each conversion throws `InputError` when the setting is not of that type.
class Field {
 public:
  /// The root of a config. `given` and `registry` may be null, and must outlive the field.
  Field(const Setting* given, const Registry* registry, std::string path = {});

  const Setting* given() const { return given_; }
  bool is(Setting::Shape shape) const { return given_ != nullptr && given_->shape == shape; }
  const Registry* registry() const { return registry_; }
  const std::string& path() const { return path_; }
  /// "dd.yaml:7:28: model.layers[0]"
  std::string place() const;

  Field member(std::string_view name) const;
  /// An item of a list. A lone value counts as a list of one.
  Field item(size_t index) const;

  const std::string& text() const;
  int64_t integer() const;
  double real() const;
  bool boolean() const;
  /// An absolute path, resolved from where the setting was written.
  std::filesystem::path file() const;
  /// The index of the setting among `names`, in any letter case.
  size_t choice(const std::vector<std::string>& names, std::string_view noun = "value") const;

  void check(double value, const Range& range) const;
  [[noreturn]] void fail(const std::string& message) const;

 private:
  Field child(const Setting* given, std::string path) const;

  const Setting* given_;
  const Registry* registry_;
  std::string path_;
  std::string written_at_;  // of the setting or, where it is absent, of its nearest parent
};

}  // namespace graphfit
