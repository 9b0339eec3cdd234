#include "graphfit/data/schema.h"

#include <nlohmann/json.hpp>

#include "core/fail.h"
#include "io/byte_stream.h"
#include "io/output_file.h"

namespace graphfit {
namespace {

/// Also the version of the run directory that holds the schema.
constexpr int schema_version = 1;

template <class Enum>
Enum enum_from_json(const nlohmann::ordered_json& json) {
  const Setting word = Setting::scalar(json.get<std::string>());
  return static_cast<Enum>(Field(&word, nullptr).choice(enum_names(Enum{})));
}

nlohmann::ordered_json column_to_json(const Column& column) {
  nlohmann::ordered_json json = {
      {"name", column.name}, {"level", name_of(column.level)}, {"type", name_of(column.type)}};
  if (column.type != ColumnType::numeric) json["categories"] = column.categories;
  return json;
}

Column column_from_json(const nlohmann::ordered_json& json) {
  return {json.at("name"), enum_from_json<Level>(json.at("level")), enum_from_json<ColumnType>(json.at("type")),
          json.value("categories", std::vector<std::string>{})};
}

}  // namespace

std::vector<std::string> enum_names(Task /*task*/) { return {"node_classification", "graph_classification"}; }

Level level_of(Task task) { return task == Task::graph_classification ? Level::graph : Level::node; }

ColumnTypes Schema::column_types() const {
  ColumnTypes types{{target.name, target.type}};
  for (const Feature& feature : features) {
    // Columns of two levels may share a name but not a type; the reader then has to infer both.
    const auto [entry, is_new] = types.try_emplace(feature.column.name, feature.column.type);
    if (!is_new && entry->second != feature.column.type) types.erase(entry);
  }
  return types;
}

void Schema::save(const std::filesystem::path& path) const {
  nlohmann::ordered_json json = {{"version", schema_version},
                                 {"task", name_of(task)},
                                 {"target", column_to_json(target)},
                                 {"features", nlohmann::ordered_json::array()}};
  for (const Feature& feature : features) {
    auto& entry = json["features"].emplace_back(column_to_json(feature.column));
    if (feature.column.type == ColumnType::numeric) entry["means"] = feature.means;
  }
  write_atomically(path, {json.dump(2), "\n"});
}

Schema Schema::load(const std::filesystem::path& path) {
  const std::string text = open_file(path)->read_all();
  try {
    const auto json = nlohmann::ordered_json::parse(text);
    if (const int version = json.at("version"); version > schema_version) {
      fail("it has version {}, and this graphfit reads up to {}. Use a newer graphfit", version, schema_version);
    }
    Schema schema{enum_from_json<Task>(json.at("task")), column_from_json(json.at("target")), {}};
    for (const auto& entry : json.at("features")) {
      schema.features.push_back({column_from_json(entry), entry.value("means", std::vector<double>{})});
    }
    return schema;
  } catch (const std::exception& error) {
    fail("{}: cannot be read as a schema: {}.", path.string(), error.what());
  }
}

}  // namespace graphfit
