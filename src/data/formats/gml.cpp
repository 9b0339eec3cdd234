#include <libxml/HTMLparser.h>

#include <charconv>

#include "core/unicode.h"
#include "data/formats/formats.h"
#include "data/formats/scanner.h"
#include "data/tables/records.h"
#include "io/limits.h"

namespace graphfit {
namespace {

struct GmlValue {
  std::string key;
  int64_t line = 0;
  std::string text{};
  bool is_string = false;
  bool is_list = false;
  std::vector<GmlValue> items{};

  const GmlValue* find(std::string_view wanted) const {
    const auto found = std::ranges::find(items, wanted, &GmlValue::key);
    return found == items.end() ? nullptr : &*found;
  }
  std::string text_of(std::string_view wanted) const { return find(wanted) == nullptr ? "" : find(wanted)->text; }
};

/// The character that `name` stands for between & and ;, or 0.
char32_t entity(std::string_view name) {
  if (const htmlEntityDesc* named = htmlEntityLookup(reinterpret_cast<const xmlChar*>(std::string(name).c_str())))
    return named->value;
  if (!name.starts_with('#')) return 0;
  const bool is_hex = name.starts_with("#x");
  uint32_t point = 0;
  std::from_chars(name.begin() + (is_hex ? 2 : 1), name.end(), point, is_hex ? 16 : 10);
  return point > 0x10FFFF || (point >= 0xD800 && point < 0xE000) ? 0 : point;
}

std::string unescaped(std::string_view text) {
  std::string plain;
  for (; !text.empty(); text.remove_prefix(1)) {
    const size_t end = text.starts_with('&') ? text.substr(0, 12).find(';') : std::string_view::npos;
    if (const char32_t point = end == std::string_view::npos ? 0 : entity(text.substr(1, end - 1)); point != 0) {
      append_utf8(plain, point);
      text.remove_prefix(end);
    } else {
      plain += text[0];
    }
  }
  return plain;
}

std::vector<GmlValue> parse_gml_list(Scanner& in, int64_t depth) {
  limit::check_nesting(depth, in.file(), in.line());
  const auto word = [&](std::string_view wanted) {
    const std::string_view text = in.take_while(
        [](char letter) { return !Scanner::is_space(letter) && letter != '[' && letter != ']' && letter != '"'; });
    if (text.empty()) in.fail_expecting(wanted);
    return std::string(text);
  };
  std::vector<GmlValue> values;
  for (in.skip_space(); depth == 0 ? !in.rest().empty() : !in.accept("]"); in.skip_space()) {
    GmlValue& value = values.emplace_back(GmlValue{word(depth == 0 ? "a key" : "a key or ]"), in.line()});
    in.skip_space();
    value.is_list = in.accept("[");
    value.is_string = !value.is_list && in.accept("\"");
    if (value.is_list) {
      value.items = parse_gml_list(in, depth + 1);
    } else {
      value.text = value.is_string ? unescaped(in.take_until("\"", "a quote")) : word("a value");
    }
  }
  return values;
}

/// A key that repeats is a list, as NetworkX writes one. The keys of a nested list get its name in front.
void set_gml_attributes(GraphRecords& records, Level level, int64_t row, const GmlValue& owner,
                        const std::vector<std::string_view>& skipped, const std::string& prefix = "") {
  std::map<std::string_view, std::vector<std::string_view>> texts;
  for (const GmlValue& value : owner.items) {
    if (!value.is_list && value.text != "_networkx_list_start") texts[value.key].push_back(value.text);
  }
  for (const GmlValue& value : owner.items) {
    if (std::ranges::count(skipped, value.key) > 0 || lower_case(value.key).ends_with("graphics")) continue;
    if (value.is_list) set_gml_attributes(records, level, row, value, {}, prefix + value.key + "_");
    const std::vector<std::string_view> own = std::exchange(texts[value.key], {});
    if (own.empty()) continue;
    const std::string text = fmt::to_string(fmt::join(own, ", "));
    if (value.is_string || own.size() == 1) {
      using enum GraphRecords::Kind;
      const int64_t whole = parse_integer(text).value_or(0);  // NetworkX quotes what 32 bits cannot hold
      records.set(level, row, prefix + value.key, text,
                  !value.is_string                         ? plain
                  : whole > INT32_MAX || whole < INT32_MIN ? quoted_number
                                                           : string);
    } else {
      records.set(level, row, prefix + value.key, "[" + text + "]", GraphRecords::Kind::list);
    }
  }
}

/// The format's ids are mere numbers, so where each node has a label of its own, that is its name. Otherwise empty.
std::map<std::string, std::string> gml_names(const GmlValue& graph) {
  std::map<std::string, std::string> names;
  std::set<std::string_view> seen{""};
  for (const GmlValue& node : graph.items) {
    if (node.key != "node") continue;
    const GmlValue* label = node.find("label");
    if (label == nullptr || !label->is_string || !seen.insert(trim(label->text)).second ||
        !names.emplace(node.text_of("id"), label->text).second)
      return {};
  }
  return names;
}

void add_gml_graph(GraphRecords& records, const GmlValue& graph, const std::string& file) {
  set_gml_attributes(records, Level::graph, records.add_graph(graph.text_of("name"), graph.line), graph,
                     {"node", "edge", "name", "directed", "multigraph"});
  const std::map<std::string, std::string> names = gml_names(graph);
  const auto name = [&](const GmlValue& item, std::string_view key) {
    std::string id = item.text_of(key);
    if (id.empty()) fail("{}:{}: this {} has no {}.", file, item.line, item.key, key);
    const auto found = names.find(id);
    // An id that no node has must not pass for a label.
    return found != names.end() ? found->second : names.empty() ? id : "id " + id;
  };
  const bool is_undirected = graph.text_of("directed") != "1";
  const bool is_multigraph = graph.text_of("multigraph") == "1";
  if (is_multigraph) records.set_multigraph();
  for (const GmlValue& item : graph.items) {
    if (item.key == "node") {
      set_gml_attributes(records, Level::node, records.add_node(name(item, "id"), item.line), item,
                         {"id", names.empty() ? "" : "label"});
    } else if (item.key == "edge") {
      set_gml_attributes(records, Level::edge,
                         records.add_edge(name(item, "source"), name(item, "target"), is_undirected, item.line), item,
                         {"source", "target", is_multigraph ? "key" : ""});
    }
  }
}

}  // namespace

Dataset read_gml(std::unique_ptr<ByteStream> stream, const ReadOptions& options) {
  Scanner in(std::move(stream));
  GraphRecords records(in.file());
  for (const GmlValue& value : parse_gml_list(in, 0)) {
    if (value.key == "graph") add_gml_graph(records, value, in.file());
  }
  return std::move(records).build(options);
}

}  // namespace graphfit
