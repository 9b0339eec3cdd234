#pragma once

#include <concepts>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "graphfit/core/field.h"

namespace graphfit {

namespace detail {
class AnyRecipe;
}

/// What an options struct tells about itself:
///
///     void describe(Fields& f) { f("hidden", hidden, at_least(1)); f("reduce", reduce); }
///
/// That one function reads the options from a config, checks them, rejects unknown keys and writes them resolved.
/// An option is a number, bool, string, path, struct with `describe`, or an optional, vector or map of those. An enum
/// needs a function `enum_names(Enum)` in its namespace that lists its names in order. Any other type needs a member
/// `Setting bind(const Field&)`, which reads the field if it is given and returns the value as a setting.
class Fields {
 public:
  explicit Fields(Field field);

  /// An option whose current value is its default.
  template <class T>
  void operator()(std::string_view name, T& value, const Range& range = {});

  /// An option that a config must give. Options built in C++ keep their current value.
  template <class T>
  void required(std::string_view name, T& value, const Range& range = {}) {
    const bool missing = field_.given() != nullptr && !has(name);
    check(!missing, {}, "needs the key \"" + std::string(name) + "\".");
    if (missing) return record(name, {});
    (*this)(name, value, range);
  }

  /// A rule that spans options, blamed on the option `name` (on all if empty).
  /// It is reported after unknown keys, since a misspelt key is the likelier cause.
  void check(bool holds, std::string_view name, const std::string& message);
  void check(bool holds, const Field& blamed, const std::string& message);

  bool has(std::string_view name) const { return field_.member(name).given() != nullptr; }
  const Field& field() const { return field_; }

  /// Declares an option that the caller has read from `field()` itself.
  void record(std::string_view name, Setting resolved);

  /// Throws `InputError` for an unknown key or a failed check; returns every option with its value.
  Setting finish();

 private:
  friend class detail::AnyRecipe;
  friend class Registry;

  Field field_;
  Setting resolved_ = Setting::map();
  std::string owner_;  // what the options belong to, for `gin has no option "widht"`
  std::optional<std::pair<Field, std::string>> failure_;
};

/// The word for an enum value in a config.
template <class Enum>
std::string name_of(Enum value) {
  return enum_names(value).at(static_cast<size_t>(value));
}

namespace detail {

template <class T, template <class...> class Template>
inline constexpr bool is_instance = false;
template <template <class...> class Template, class... Args>
inline constexpr bool is_instance<Template<Args...>, Template> = true;

std::string format_real(double value);

template <class T>
Setting bind_option(const Field& field, T& value, const Range& range);

template <class T>
Setting bind_scalar(const Field& field, T& value, const Range& range) {
  const bool given = field.given() != nullptr;
  if constexpr (std::same_as<T, bool>) {
    if (given) value = field.boolean();
    return Setting::scalar(value ? "true" : "false");
  } else if constexpr (std::integral<T>) {
    const int64_t number = given ? field.integer() : static_cast<int64_t>(value);
    field.check(static_cast<double>(number), range);
    field.check(static_cast<double>(number), between(static_cast<double>(std::numeric_limits<T>::lowest()),
                                                     static_cast<double>(std::numeric_limits<T>::max())));
    value = static_cast<T>(number);
    return Setting::scalar(std::to_string(value));
  } else if constexpr (std::floating_point<T>) {
    if (given) value = static_cast<T>(field.real());
    field.check(value, range);
    return Setting::scalar(format_real(value));
  } else if constexpr (std::is_enum_v<T>) {
    if (given) value = static_cast<T>(field.choice(enum_names(value)));
    return Setting::scalar(name_of(value));
  } else if constexpr (std::same_as<T, std::filesystem::path>) {
    if (given) value = field.file();
    return value.empty() ? Setting{} : Setting::scalar(std::filesystem::absolute(value).string());
  } else {
    static_assert(std::same_as<T, std::string>, "this type cannot be an option; see graphfit::Fields");
    if (given) value = field.text();
    return Setting::scalar(value);
  }
}

template <class T>
Setting bind_list(const Field& field, std::vector<T>& values, const Range& range) {
  if (field.given() != nullptr) {
    values.clear();
    if (!field.is(Setting::Shape::null))
      values.resize(field.is(Setting::Shape::list) ? field.given()->items.size() : 1);
  }
  Setting resolved = Setting::list();
  for (size_t i = 0; i < values.size(); ++i) resolved.items.push_back(bind_option(field.item(i), values[i], range));
  return resolved;
}

template <class T>
Setting bind_option(const Field& field, T& value, const Range& range) {
  if constexpr (requires { value.bind(field); }) {
    return value.bind(field);
  } else if constexpr (requires(Fields& fields) { value.describe(fields); }) {
    Fields fields(field);
    value.describe(fields);
    return fields.finish();
  } else if constexpr (is_instance<T, std::optional>) {
    if (field.is(Setting::Shape::null)) {
      value.reset();
    } else if (field.given() != nullptr && !value) {
      value = typename T::value_type();
    }
    return value ? bind_option(field, *value, range) : Setting{};
  } else if constexpr (is_instance<T, std::vector>) {
    return bind_list(field, value, range);
  } else if constexpr (is_instance<T, std::map>) {
    Fields fields(field);
    if (field.is(Setting::Shape::map)) {
      for (const Setting& item : field.given()->items) value.try_emplace(item.key);
    }
    for (auto& [name, item] : value) fields(name, item, range);
    return fields.finish();
  } else {
    return bind_scalar(field, value, range);
  }
}

}  // namespace detail

template <class T>
void Fields::operator()(std::string_view name, T& value, const Range& range) {
  record(name, detail::bind_option(field_.member(name), value, range));
}

/// Checks options that were built in C++ by the rules a config must meet, and returns them as settings.
template <class Options>
Setting check_options(Options options, std::string name = {}) {
  return detail::bind_option(Field(nullptr, nullptr, std::move(name)), options, {});
}

}  // namespace graphfit
