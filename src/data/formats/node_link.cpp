// The JSON of NetworkX and D3: {"nodes": [{"id": ...}], "links": [{"source": ..., "target": ...}]}, or a list of those.

#include "core/fail.h"
#include "data/formats/formats.h"
#include "data/tables/records.h"
#include "io/json_file.h"

namespace graphfit {
namespace {

std::string json_cell(const nlohmann::json& value) {
  return value.is_null() ? "" : value.is_string() ? value.get<std::string>() : value.dump();
}

void set_json_attributes(GraphRecords& records, Level level, int64_t row, const nlohmann::json& object,
                         const std::vector<std::string_view>& skipped, const std::string& prefix = "") {
  for (const auto& [key, value] : object.items()) {
    if (std::ranges::count(skipped, key) > 0 || value.empty()) continue;
    if (value.is_object()) {
      set_json_attributes(records, level, row, value, {}, prefix + key + "_");
      continue;
    }
    using enum GraphRecords::Kind;
    const bool is_list = value.is_array() && std::all_of(value.begin(), value.end(), [](const nlohmann::json& item) {
                           return item.is_number() || item.is_null();
                         });
    records.set(level, row, prefix + key, json_cell(value), is_list ? list : value.is_number() ? plain : string);
  }
}

void add_json_graph(GraphRecords& records, const nlohmann::json& graph, int64_t number, const std::string& file) {
  const char* links = graph.contains("links") ? "links" : "edges";
  const auto is_list = [&](const char* key) { return graph.contains(key) && graph[key].is_array(); };
  if (!is_list("nodes") || !is_list(links))
    fail("{}: graph {} needs the lists \"nodes\", and \"links\" or \"edges\".", file, number);
  const auto says = [&](const char* key) { return graph.contains(key) && graph[key] == true; };
  const auto own = graph.contains("graph") && graph["graph"].is_object() ? graph["graph"] : nlohmann::json::object();
  set_json_attributes(records, Level::graph,
                      records.add_graph(own.contains("name") ? json_cell(own["name"]) : "", number), own, {"name"});

  if (says("multigraph")) records.set_multigraph();
  std::vector<std::string> ids;
  bool has_ids = false;
  for (const nlohmann::json& node : graph["nodes"]) {
    const char* key = node.contains("id") ? "id" : "name";
    has_ids |= node.contains("id") || !node.is_object();
    ids.push_back(!node.is_object()    ? json_cell(node)
                  : node.contains(key) ? json_cell(node[key])
                                       : std::to_string(ids.size()));
    const int64_t row = records.add_node(ids.back(), std::ssize(ids) - 1);
    if (node.is_object()) set_json_attributes(records, Level::node, row, node, {key});
  }
  int64_t index = 0;
  for (const nlohmann::json& link : graph[links]) {
    const auto end = [&](const char* key) {
      if (!link.contains(key)) fail("{}: {}[{}] has no \"{}\".", file, links, index, key);
      // Where nodes have no ids, D3 counts them.
      const bool is_position = !has_ids && link[key].is_number_unsigned() && link[key].get<size_t>() < ids.size();
      return is_position ? ids[link[key].get<size_t>()] : json_cell(link[key]);
    };
    set_json_attributes(records, Level::edge, records.add_edge(end("source"), end("target"), !says("directed"), index),
                        link, {"source", "target", says("multigraph") ? "key" : ""});
    ++index;
  }
}

}  // namespace

Dataset read_node_link(std::unique_ptr<ByteStream> stream, const ReadOptions& options) {
  const std::string file = stream->name();
  GraphRecords records(file, Table::Places::items);
  if (const nlohmann::json json = read_json(std::move(stream)); json.is_array()) {
    for (size_t i = 0; i < json.size(); ++i) add_json_graph(records, json[i], static_cast<int64_t>(i), file);
  } else {
    add_json_graph(records, json, 0, file);
  }
  return std::move(records).build(options);
}

}  // namespace graphfit
