#include "app/inspect_related.h"

#include "app/inspect.h"
#include "core/fail.h"
#include "core/statistics.h"
#include "core/text.h"
#include "data/related/related_data.h"
#include "graph/storage.h"

namespace graphfit {
namespace {

Json describe_table(const RelatedData::Nodes& table) {
  Json json = {{"name", table.name}, {"rows", table.rows()}, {"implied", table.is_implied}, {"columns", Json::array()}};
  if (!table.key_column.empty()) json["key"] = table.key_column;
  const ColumnStatistics times =
      table.has_times() ? column_statistics(table.times.utc.unsqueeze(1), {})[0] : ColumnStatistics();
  if (times.count > 0) json["time"] = {{"first", table.times.spelt(times.min)}, {"last", table.times.spelt(times.max)}};
  for (const Column& column : table.columns.columns) json["columns"].push_back(describe_column(table.columns, column));
  return json;
}

std::string draw_link(const Json& link) {
  std::string line = fmt::format("  {} --> {}", link.at("column").get<std::string>(), link.at("to").get<std::string>());
  if (const int64_t blanks = link.at("blanks"); blanks > 0) line += ", " + counted(blanks, "blank");
  if (const int64_t unknown = link.at("unknown"); unknown > 0)
    line += fmt::format(", {} pointing nowhere, such as {}", counted(unknown, "key"),
                        excerpt(link.at("first_unknown").get<std::string>()));
  return line + '\n';
}

std::string draw_links_of(const Json& report, const std::string& table) {
  std::string text;
  for (const Json& link : report.at("links")) text += link.at("table") == table ? draw_link(link) : "";
  return text;
}

}  // namespace

void add_related(Json& report, const RelatedData& data) {
  int64_t nodes = 0;
  int64_t edges = 0;
  int64_t degree = 0;
  int64_t unknown = 0;
  report["questions"] = report.at("nodes");
  report["node_types"] = report["edge_types"] = Json::object();
  report["tables"] = report["links"] = Json::array();
  for (const RelatedData::Nodes& table : data.tables) {
    report["node_types"][table.name] = table.rows();
    report["tables"].push_back(describe_table(table));
    nodes += table.rows();
  }
  for (const RelatedData::Relation& relation : data.relations) {
    report["edge_types"][relation.name] = relation.edges.edges();
    edges += relation.edges.edges();
    degree = std::max(degree, relation.edges.offsets.defined() ? longest_row(relation.edges.offsets) : 1);
  }
  for (const RelatedData::Link& link : data.links) {
    report["links"].push_back({{"table", link.table},
                               {"column", link.column},
                               {"to", link.to},
                               {"blanks", link.blanks},
                               {"unknown", link.unknown},
                               {"first_unknown", link.first_unknown}});
    unknown += link.unknown;
  }
  for (const char* key : {"nodes", "max_nodes", "median_nodes"}) report[key] = nodes;
  report["edges"] = report["max_edges"] = edges;
  report["max_in_degree"] = degree;
  report["oddities"] = {{"keys_that_point_nowhere", unknown}};
  report.erase("time");
}

std::string draw_schema(const Json& report) {
  std::string text;
  for (const Json& table : report.at("tables")) {
    text += fmt::format("\n{}: {}", table.at("name").get<std::string>(), counted(table.at("rows"), "row"));
    if (table.contains("key"))
      text += (table.at("implied") ? ", from the ids in " : ", key ") + table.at("key").get<std::string>();
    if (table.contains("time"))
      text += fmt::format(", from {} to {}", table["time"]["first"].get<std::string>(),
                          table["time"]["last"].get<std::string>());
    text += '\n' + draw_links_of(report, table.at("name"));
    std::map<std::string, std::vector<std::string>> by_type;
    for (const Json& column : table.at("columns")) by_type[column.at("type")].push_back(column.at("name"));
    for (const auto& [type, names] : by_type) text += fmt::format("  {}: {}\n", type, fmt::join(names, ", "));
  }
  for (const auto& [name, count] : report.at("edge_types").items()) {
    const bool is_of_a_link = std::ranges::any_of(report.at("links"), [&, own = name](const Json& link) {
      return own.find(link.at("table").get<std::string>() + '.' + link.at("column").get<std::string>()) !=
             std::string::npos;
    });
    if (!is_of_a_link) text += fmt::format("\n{}: {}\n{}", name, counted(count, "edge"), draw_links_of(report, name));
  }
  return text;
}

}  // namespace graphfit
