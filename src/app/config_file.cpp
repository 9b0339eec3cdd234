#include "graphfit/app/config_file.h"

#include "app/yaml.h"
#include "core/fail.h"
#include "core/text.h"
#include "core/unicode.h"
#include "io/line_reader.h"

namespace graphfit {
namespace {

/// Web pages and word processors write spaces that YAML takes for letters. Within a value they may be meant.
void check_spaces(std::string_view line, const std::string& place) {
  char32_t before = ' ';
  bool has_begun = false;
  for (const char32_t point : code_points(line)) {
    if (point == '#' || point == '"' || point == '\'') return;
    const bool is_odd = point > 0x7F && (is_white_space(point) || point == U'\u200B');
    if (is_odd && (!has_begun || std::u32string_view(U":-,[{").find(before) != std::u32string_view::npos)) {
      fail("{}: has a no-break or other special space (U+{:04X}) where YAML needs a plain one. Type that space again.",
           place, static_cast<uint32_t>(point));
    }
    if (point == ' ') continue;
    has_begun = true;
    before = point;
  }
}

std::string read_config_text(const std::filesystem::path& path) {
  LineReader lines(open_file(path));
  std::string text;
  while (lines.next()) {
    const std::string_view line = lines.line();
    const size_t indentation = line.find_first_not_of(" \t");
    if (indentation != std::string_view::npos && line[indentation] != '#' && line.find('\t') < indentation) {
      fail("{}: is indented with a tab, which YAML forbids. Use spaces.", lines.place());
    }
    text.append(line).push_back('\n');
  }
  return text;
}

/// Only a value that opens like a list, mapping or quote is parsed, so that a path may hold ": " or " #".
Setting parse_override_value(std::string_view text, const Origin& origin) {
  text = trim(text);
  if (text.empty() || text == "null" || text == "~" || text.find_first_of("[{\"'") == 0) {
    return parse_yaml(std::string(text), origin, /*with_lines=*/false);
  }
  Setting value = Setting::scalar(std::string(text));
  value.origin = origin;
  return value;
}

/// The setting that `key` names inside `parent`, made if it is not there.
Setting& descend(Setting& parent, const std::string& key, const Origin& origin) {
  if (parent.shape == Setting::Shape::list) {
    const int64_t index = parse_integer(key).value_or(-1);
    if (index < 0 || index > std::ssize(parent.items)) {
      fail("{}: {} is a list of {}, counted from 0, so it has no item \"{}\".", origin.place, parent.key,
           parent.items.size(), key);
    }
    return index < std::ssize(parent.items) ? parent.items[index] : parent.items.emplace_back();
  }
  if (parent.shape == Setting::Shape::scalar) {  // `optimizer: adam` is short for `{type: adam}`
    parent.items = {parent};
    parent.items[0].key = "type";
  }
  if (parent.shape == Setting::Shape::null) parent.origin = origin;
  parent.shape = Setting::Shape::map;
  const auto found = std::ranges::find(parent.items, key, &Setting::key);
  if (found != parent.items.end()) return *found;
  Setting& added = parent.set(key, {});
  added.key_origin = origin;
  return added;
}

void apply_override(Setting& root, const std::string& assignment) {
  const Origin origin{"override " + assignment, {}};
  const size_t equals = assignment.find('=');
  if (equals == std::string::npos || equals == 0) {
    fail("{} is not an override. Write key=value with no spaces, as in train.epochs=10.", excerpt(assignment));
  }
  std::string path(trim(std::string_view(assignment).substr(0, equals)));
  std::ranges::replace(path, '[', '.');  // layers[0], as messages write it
  std::erase(path, ']');
  Setting* setting = &root;
  for (const std::string& key : split_text(path, '.')) setting = &descend(*setting, key, origin);
  Setting value = parse_override_value(std::string_view(assignment).substr(equals + 1), origin);
  value.key = setting->key;
  value.key_origin = origin;
  *setting = std::move(value);
}

}  // namespace

Config parse_config(const std::string& yaml, const std::vector<std::string>& overrides, const Registry& registry,
                    const std::filesystem::path& path) {
  Setting root = parse_yaml(yaml, {path.string(), path.parent_path()}, /*with_lines=*/true);
  if (root.shape != Setting::Shape::map && root.shape != Setting::Shape::null) {
    fail("{}: is not a config. A config has the keys data, task and model.", path.string());
  }
  for (const std::string& assignment : overrides) apply_override(root, assignment);
  Config config;
  Fields fields(Field(&root, &registry));
  config.describe(fields);
  fields.finish();
  return config;
}

Config load_config(const std::filesystem::path& path, const std::vector<std::string>& overrides,
                   const Registry& registry) {
  const std::string text = read_config_text(path);
  if (trim(text).empty() && overrides.empty())
    fail("{}: is empty. A config has the keys data, task and model.", path.string());
  try {
    return parse_config(text, overrides, registry, path);
  } catch (const InputError&) {
    for (int64_t number = 0; const std::string& line : split_text(text, '\n'))
      check_spaces(line, fmt::format("{}:{}", path.string(), ++number));
    throw;
  }
}

std::string to_yaml(const Config& config) { return write_yaml(check_options(config)) + "\n"; }

}  // namespace graphfit
