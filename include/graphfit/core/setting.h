#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace graphfit {

/// Where a setting was written.
struct Origin {
  std::string place;                ///< "dd.yaml:7:28", or the override; empty for a value set in C++
  std::filesystem::path directory;  ///< what a relative path starts from
};

/// A tree of untyped settings, as a config holds them. It keeps YAML out of the library's interface.
struct Setting {
  enum class Shape { null, scalar, list, map };

  Shape shape = Shape::null;
  std::string text;            ///< of a scalar
  std::vector<Setting> items;  ///< of a list or a map
  std::string key;             ///< of an item in a map
  Origin origin;
  Origin key_origin;

  static Setting scalar(std::string text);
  static Setting list();
  static Setting map();

  /// The item of a map, or null.
  const Setting* find(std::string_view name) const;
  /// Adds or replaces an item of a map.
  Setting& set(std::string_view name, Setting value);
};

}  // namespace graphfit
