#include "app/yaml.h"

#include <yaml-cpp/yaml.h>

#include "core/fail.h"
#include "core/text.h"

namespace graphfit {
namespace {

class YamlConverter {
 public:
  YamlConverter(const Origin& source, bool with_lines) : source_(source), with_lines_(with_lines) {}

  Origin origin(const YAML::Mark& mark) const {
    if (!with_lines_ || mark.is_null()) return source_;
    return {fmt::format("{}:{}:{}", source_.place, mark.line + 1, mark.column + 1), source_.directory};
  }

  Setting convert(const YAML::Node& node, int depth) {
    // An alias may refer to its own parent, or multiply a small file into a huge tree.
    if (depth > 64 || ++settings_ > 100'000) {
      fail("{}: is nested too deeply or too large once its aliases are expanded.", origin(node.Mark()).place);
    }
    Setting setting;
    if (node.IsScalar()) {
      setting = Setting::scalar(node.Scalar());
    } else if (node.IsSequence()) {
      setting = Setting::list();
      for (const YAML::Node& item : node) setting.items.push_back(convert(item, depth + 1));
    } else if (node.IsMap()) {
      setting = convert_map(node, depth);
    }
    setting.origin = origin(node.Mark());
    return setting;
  }

 private:
  Setting convert_map(const YAML::Node& node, int depth) {
    Setting map = Setting::map();
    std::vector<Setting> merged;
    for (const auto& entry : node) {
      const Origin key_origin = origin(entry.first.Mark());
      if (!entry.first.IsScalar()) fail("{}: a key must be a word.", key_origin.place);
      const std::string& key = entry.first.Scalar();
      if (const Setting* earlier = map.find(key)) {
        fail("{}: the key {} is already set at {}. Keep one.", key_origin.place, excerpt(key),
             earlier->key_origin.place);
      }
      Setting value = convert(entry.second, depth + 1);
      value.key_origin = key_origin;
      if (value.shape == Setting::Shape::null) value.origin = key_origin;  // its own mark is that of the next token
      if (key != "<<" || value.shape == Setting::Shape::scalar) {
        map.set(key, std::move(value));
      } else {
        merged = value.shape == Setting::Shape::list ? std::move(value.items) : std::vector{std::move(value)};
      }
    }
    for (const Setting& base : merged) {
      for (const Setting& item : base.items) {
        if (map.find(item.key) == nullptr) map.items.push_back(item);
      }
    }
    return map;
  }

  const Origin& source_;
  bool with_lines_;
  int settings_ = 0;
};

void emit(YAML::Emitter& out, const Setting& setting, bool flow) {
  if (setting.shape == Setting::Shape::null) {
    out << YAML::Null;
  } else if (setting.shape == Setting::Shape::scalar) {
    out << setting.text;
  } else if (setting.shape == Setting::Shape::list) {
    const bool of_scalars =
        std::ranges::all_of(setting.items, [](const Setting& item) { return item.shape == Setting::Shape::scalar; });
    out << (flow || of_scalars ? YAML::Flow : YAML::Block) << YAML::BeginSeq;
    for (const Setting& item : setting.items) emit(out, item, /*flow=*/true);
    out << YAML::EndSeq;
  } else {
    out << (flow || setting.items.empty() ? YAML::Flow : YAML::Block) << YAML::BeginMap;
    for (const Setting& item : setting.items) emit(out << YAML::Key << item.key << YAML::Value, item, flow);
    out << YAML::EndMap;
  }
}

}  // namespace

Setting parse_yaml(const std::string& text, const Origin& source, bool with_lines) {
  YamlConverter converter(source, with_lines);
  try {
    std::vector<YAML::Node> documents = YAML::LoadAll(text);
    std::erase_if(documents, [](const YAML::Node& document) { return document.IsNull(); });
    if (documents.size() > 1)
      fail("{}: starts a second YAML document. Remove the \"---\".", converter.origin(documents[1].Mark()).place);
    return converter.convert(documents.empty() ? YAML::Node() : documents[0], 0);
  } catch (const YAML::Exception& error) {
    fail("{}: is not valid YAML: {}. Check the indentation, brackets and quotes here and just before.",
         converter.origin(error.mark).place, error.msg);
  }
}

std::string write_yaml(const Setting& setting, bool one_line) {
  YAML::Emitter out;
  emit(out, setting, one_line);
  return out.c_str();
}

}  // namespace graphfit
