#include "graphfit/data/schema.h"

#include <nlohmann/json.hpp>

#include "core/fail.h"
#include "core/text.h"
#include "data/columns/columns.h"
#include "data/encoding/encoding.h"
#include "data/encoding/ranking_schema.h"
#include "data/encoding/schema_text.h"
#include "data/preparation/task_rules.h"
#include "data/related/related_schema.h"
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

nlohmann::ordered_json features_to_json(const std::vector<Schema::Feature>& features) {
  auto list = nlohmann::ordered_json::array();
  for (const Schema::Feature& feature : features) {
    const Column& column = feature.column;
    auto& json = list.emplace_back(nlohmann::ordered_json{
        {"name", column.name}, {"level", name_of(column.level)}, {"type", name_of(column.type)}});
    if (column.type != ColumnType::numeric) json["categories"] = column.categories;
    if (!feature.means.empty()) json["means"] = feature.means;
    if (!feature.deviations.empty()) json["deviations"] = feature.deviations;
    if (feature.unit != 0) json["unit"] = feature.unit;
    if (feature.origin != 0) json["origin"] = feature.origin;
    if (feature.flags_blanks) json["flags_blanks"] = true;
    if (column.type == ColumnType::time) json.update({{"cycles", feature.cycles}, {"dates", name_of(feature.dates)}});
    if (!feature.positive.empty()) json["positive"] = feature.positive;
  }
  return list;
}

std::vector<Schema::Feature> features_from_json(const nlohmann::ordered_json& list) {
  std::vector<Schema::Feature> features;
  for (const auto& json : list) {
    features.push_back(
        {{json.at("name"), enum_from_json<Level>(json.at("level")), enum_from_json<ColumnType>(json.at("type")),
          json.value("categories", std::vector<std::string>{})},
         json.value("means", std::vector<double>{}),
         json.value("deviations", std::vector<double>{}),
         json.value("unit", 0.0),
         json.value("origin", 0.0),
         json.value("flags_blanks", false),
         json.value("cycles", std::vector<double>{}),
         enum_from_json<DateOrder>(json.value("dates", "day_first")),
         json.value("positive", "")});
  }
  return features;
}

void add_decision(nlohmann::ordered_json& json, const std::optional<Schema::Decision>& decision) {
  if (decision)
    json["decision"] = {{"threshold", decision->threshold}, {"slope", decision->slope}, {"shift", decision->shift}};
}

std::optional<Schema::Decision> decision_in(const nlohmann::ordered_json& json) {
  if (!json.contains("decision")) return std::nullopt;
  const auto& own = json.at("decision");
  return Schema::Decision{own.at("threshold"), own.at("slope"), own.at("shift")};
}

nlohmann::ordered_json sequence_to_json(const Schema::Sequence& sequence) {
  nlohmann::ordered_json json = {{"columns", sequence.columns}, {"tokens", name_of(sequence.tokens)}};
  if (sequence.max_length) json["max_length"] = *sequence.max_length;
  if (sequence.tokens == Tokens::subwords) {
    json.update({{"tokenizer", sequence.tokenizer.text}, {"subwords", sequence.subwords}});
    if (!sequence.prompt.empty()) json["prompt"] = sequence.prompt;
    if (sequence.lowers) json["lowers"] = true;
  } else if (sequence.tokens != Tokens::numbers) {
    json["vocabulary"] = sequence.vocabulary;
  } else {
    json.update({{"means", sequence.means}, {"shifts", sequence.shifts}, {"scales", sequence.scales}});
  }
  return json;
}

Schema::Sequence sequence_from_json(const nlohmann::ordered_json& json) {
  Schema::Sequence sequence{json.at("columns"), enum_from_json<Tokens>(json.at("tokens"))};
  if (json.contains("max_length")) sequence.max_length = json.at("max_length").get<int64_t>();
  if (sequence.tokens == Tokens::subwords) {
    json.at("tokenizer").get_to(sequence.tokenizer.text);
    json.at("subwords").get_to(sequence.subwords);
    sequence.prompt = json.value("prompt", "");
    sequence.lowers = json.value("lowers", false);
  } else if (sequence.tokens != Tokens::numbers) {
    json.at("vocabulary").get_to(sequence.vocabulary);
  } else {
    json.at("means").get_to(sequence.means);
    json.at("shifts").get_to(sequence.shifts);
    json.at("scales").get_to(sequence.scales);
  }
  return sequence;
}

nlohmann::ordered_json related_to_json(const RelatedSchema& related) {
  nlohmann::ordered_json json = {{"relations", related.relations},
                                 {"period", related.period},
                                 {"asks_at_own_times", related.asks_at_own_times},
                                 {"has_dates", related.has_dates}};
  for (const RelatedSchema::Inputs& inputs : related.tables) {
    json["tables"].push_back({{"name", inputs.table},
                              {"features", features_to_json(inputs.features)},
                              {"calendar", features_to_json(inputs.calendar)},
                              {"labels", features_to_json(inputs.labels)},
                              {"keys", inputs.keys}});
  }
  return json;
}

RelatedSchema related_from_json(const nlohmann::ordered_json& json) {
  RelatedSchema related{
      {}, json.at("relations"), json.at("period"), json.at("asks_at_own_times"), json.at("has_dates")};
  for (const auto& own : json.at("tables")) {
    related.tables.push_back({own.at("name"), features_from_json(own.at("features")),
                              features_from_json(own.at("calendar")), own.at("keys"),
                              features_from_json(own.at("labels"))});
  }
  return related;
}

}  // namespace

int64_t Schema::outputs() const { return task->outputs(*this); }

std::optional<int64_t> Schema::positive_class() const {
  if (task->kind() != TargetKind::classes || targets.size() != 1 || classes().size() != 2) return std::nullopt;
  const auto is_no = [](const std::string& name) {
    return is_among(name, {"no", "false"}) || parse_real(name) == 0 || parse_real(name) == -1;
  };
  const auto is_yes = [](const std::string& name) { return is_among(name, {"yes", "true"}) || parse_real(name) == 1; };
  for (const int64_t own : {0, 1}) {
    if (targets[0].positive.empty() ? is_yes(classes()[own]) && is_no(classes()[1 - own])
                                    : targets[0].positive == classes()[own])
      return own;
  }
  return class_counts.size() == 2 && class_counts[0] < class_counts[1] ? 0 : 1;
}

ColumnTypes Schema::column_types() const {
  ColumnTypes types;
  for (const Sequence& sequence : sequences) {
    for (const std::string& column : sequence.columns)
      types[column] = rules_of(task).reads_series() ? ColumnType::numeric : ColumnType::text;
  }
  for (const std::vector<Feature>& columns : {all_targets(*this), features}) {
    for (const Feature& feature : columns) {
      // Columns of two levels may share a name but not a type; the reader then has to infer both.
      const auto [entry, is_new] = types.try_emplace(feature.column.name, feature.column.type);
      if (!is_new && entry->second != feature.column.type) types.erase(entry);
    }
  }
  for (const RelatedSchema::Inputs& inputs : related ? related->tables : std::span<const RelatedSchema::Inputs>()) {
    for (const auto* columns : {&inputs.features, &inputs.labels}) {
      for (const Feature& feature : *columns) types[inputs.table + '.' + feature.column.name] = feature.column.type;
    }
  }
  return types;
}

std::string schema_to_text(const Schema& schema) {
  nlohmann::ordered_json json = {{"version", schema_version},
                                 {"task", name_of(schema.task)},
                                 {"targets", features_to_json(schema.targets)},
                                 {"class_counts", schema.class_counts},
                                 {"features", features_to_json(schema.features)},
                                 {"transforms", schema.transforms},
                                 {"split_hash", schema.split_hash},
                                 {"sequences", nlohmann::ordered_json::array()}};
  for (const Schema::Sequence& sequence : schema.sequences) json["sequences"].push_back(sequence_to_json(sequence));
  if (schema.target_sequence) json["target_sequence"] = sequence_to_json(*schema.target_sequence);
  if (!schema.series_order.empty()) json["series_order"] = schema.series_order;
  for (const Schema& head : schema.heads) {
    json["heads"].push_back({{"name", head.head_name},
                             {"task", head.task.name()},
                             {"targets", features_to_json(head.targets)},
                             {"class_counts", head.class_counts}});
    add_decision(json["heads"].back(), head.decision);
  }
  add_decision(json, schema.decision);
  if (schema.edges) json["edges"] = *schema.edges;
  if (schema.related) json["related"] = related_to_json(*schema.related);
  if (const auto& ranking = schema.ranking)
    json["ranking"] = {{"relations", ranking->relations}, {"ids", ranking->ids}, {"unlinked", ranking->unlinked}};
  return json.dump(2) + "\n";
}

Schema schema_from_text(std::string_view text, const std::filesystem::path& path) {
  try {
    const auto json = nlohmann::ordered_json::parse(text);
    if (const int version = json.at("version"); version > schema_version) {
      fail("it has version {}, and this graphfit reads up to {}. Use a newer graphfit", version, schema_version);
    }
    Schema schema{TaskRecipe::named(json.at("task")), features_from_json(json.at("targets")), json.at("class_counts"),
                  features_from_json(json.at("features")), json.at("transforms")};
    for (const auto& sequence : json.at("sequences")) schema.sequences.push_back(sequence_from_json(sequence));
    if (json.contains("target_sequence")) schema.target_sequence = sequence_from_json(json.at("target_sequence"));
    if (json.contains("series_order")) json.at("series_order").get_to(schema.series_order);
    schema.split_hash = json.at("split_hash");
    for (const auto& head : json.value("heads", nlohmann::ordered_json::array())) {
      schema.heads.push_back(
          {TaskRecipe::named(head.at("task")), features_from_json(head.at("targets")), head.at("class_counts")});
      schema.heads.back().head_name = head.at("name");
      schema.heads.back().decision = decision_in(head);
    }
    schema.decision = decision_in(json);
    if (json.contains("edges")) schema.edges = json.at("edges").get<int64_t>();
    if (json.contains("related"))
      schema.related = std::make_shared<RelatedSchema>(related_from_json(json.at("related")));
    if (const auto own = json.find("ranking"); own != json.end())
      schema.ranking =
          std::make_shared<RankingSchema>(RankingSchema{own->at("ids"), own->at("unlinked"), own->at("relations")});
    return schema;
  } catch (const std::exception& error) {
    fail("{}: cannot be read as a schema: {}.", path.string(), error.what());
  }
}

void Schema::save(const std::filesystem::path& path) const { write_atomically(path, {schema_to_text(*this)}); }

Schema Schema::load(const std::filesystem::path& path) { return schema_from_text(open_file(path)->read_all(), path); }

}  // namespace graphfit
