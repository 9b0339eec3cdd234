#include "app/inspect.h"

#include "app/inspect_related.h"
#include "core/fail.h"
#include "core/statistics.h"
#include "core/tensors.h"
#include "core/text.h"
#include "data/columns/categories.h"
#include "data/columns/columns.h"
#include "data/columns/sparse_columns.h"
#include "data/sequences/tokenizer.h"
#include "data/splits/split.h"
#include "data/time/time_order.h"
#include "graphfit/graph/transforms.h"

namespace graphfit {
namespace {

int64_t count_true(const Tensor& mask) { return mask.count_nonzero().item<int64_t>(); }

Json value_counts(const Dataset& dataset, const Column& column) {
  const Categories categories = categorize(dataset, column);
  const auto counts = to_vector<int64_t>(at::bincount(categories.codes + 1, {}, std::ssize(categories.names) + 1));
  Json json = Json::object();
  for (size_t i = 0; i < categories.names.size(); ++i) json[categories.names[i]] = counts[i + 1];
  return json;
}

/// `lengths` has that of a blank, and then of each category.
Json spread_of_lengths(const std::vector<int64_t>& lengths, const Tensor& codes) {
  const Tensor of_rows = to_tensor(lengths).index_select(0, codes + 1);
  return {{"median", of_rows.median().item<int64_t>()}, {"max", of_rows.max().item<int64_t>()}};
}

/// How many of the counts are 0, 1, 2-3, 4-7 and so on, from the least to the most that occur.
Json by_octave(const Tensor& counts) {
  std::map<int, int64_t> octaves;
  for (const int64_t count : to_vector<int64_t>(counts))
    ++octaves[static_cast<int>(std::bit_width(static_cast<uint64_t>(count)))];
  Json json = Json::object();
  for (int octave = octaves.empty() ? 0 : octaves.begin()->first; !octaves.empty() && octave <= octaves.rbegin()->first;
       ++octave) {
    const int64_t low = (int64_t{1} << octave) / 2;
    json[low < 2 ? std::to_string(low) : fmt::format("{}-{}", low, 2 * low - 1)] = octaves[octave];
  }
  return json;
}

/// The first and last row of a plain table's time columns, or null.
Json describe_time(const Dataset& dataset) {
  const std::vector<const Column*> columns = time_columns(dataset, {});
  if (columns.empty() || dataset.graph.num_edges() > 0 || dataset.graph.num_nodes() == 0 || !dataset.node_ids.empty())
    return {};
  Json json = {{"columns", Json::array()}, {"steps", dataset.graph.num_nodes()}, {"first", ""}, {"last", ""}};
  for (const Column* column : columns) {
    const Categories times = categorize(dataset, *column);
    json["columns"].push_back(column->name);
    for (const auto& [key, row] : {std::pair("first", 0), {"last", -1}}) {
      const auto code = times.codes[row].item<int32_t>();
      json[key] = trim(json[key].get<std::string>() + " " + (code < 0 ? "" : times.names[code]));
    }
  }
  try {
    check_time_order(dataset, columns);
  } catch (const InputError& error) {
    json["fault"] = error.what();
  }
  return json;
}

std::string draw_bars(const std::string& title, const Json& counts) {
  constexpr int64_t longest = 40;
  constexpr size_t most_shown = 24;
  int64_t most = 1;
  std::vector<std::pair<std::string, int64_t>> rows;
  for (const auto& [name, count] : counts.items()) most = std::max(most, rows.emplace_back(name, count).second);
  if (rows.size() > most_shown)
    std::ranges::stable_sort(rows, std::greater{}, &std::pair<std::string, int64_t>::second);
  std::string text = fmt::format("\n{}{}\n", title, rows.size() > most_shown ? ", the largest first" : "");
  for (const auto& [name, count] : std::span(rows).first(std::min(rows.size(), most_shown)))
    text += fmt::format("  {:<22.22}{:>9} {}\n", printable(name), count,
                        std::string((count * longest + most - 1) / most, '#'));
  return text;
}

Json find_oddities(const Graph& graph, const Tensor& graph_nodes, const Tensor& graph_edges) {
  const Tensor& sources = graph.incoming().indices;
  const Tensor targets = graph.edge_targets();
  const Tensor pairs = std::get<0>((targets.to(at::kLong) * graph.num_nodes() + sources).sort());
  return {
      {"loops", count_true(sources.eq(targets))},
      {"duplicate_edges", count_true(pairs.slice(0, 1).eq(pairs.slice(0, 0, -1)))},
      {"one_way_edges", make_undirected(graph.with_attributes({})).num_edges() - graph.num_edges()},
      {"isolated_nodes", count_true((at::diff(graph.incoming().offsets) + at::diff(graph.outgoing().offsets)).eq(0))},
      {"graphs_without_nodes", count_true(graph_nodes.eq(0))},
      {"graphs_without_edges", count_true(graph_edges.eq(0))}};
}

/// "a 3, b 5, ...", leaving out zeros.
std::string format_counts(const Json& counts) {
  constexpr size_t most_shown = 12;
  std::vector<std::string> shown;
  for (const auto& [name, count] : counts.items()) {
    if (count != 0) shown.push_back(fmt::format("{}: {}", name, count.dump()));
  }
  if (shown.size() > most_shown) {
    shown.resize(most_shown + 1);
    shown.back() = "...";
  }
  return shown.empty() ? "none" : fmt::to_string(fmt::join(shown, ", "));
}

}  // namespace

Json describe_column(const Dataset& dataset, const Column& column) {
  const Tensor values = is_sparse(dataset, column) ? at::empty({0, width_of(dataset, column)}) : dataset.values(column);
  const bool numeric = column.type == ColumnType::numeric;
  Json json = {{"name", column.name},
               {"level", name_of(column.level)},
               {"type", name_of(column.type)},
               {numeric ? "width" : "distinct", numeric ? values.size(1) : std::ssize(column.categories)},
               {"blanks", count_true(numeric ? values.isnan() : values.lt(0))}};
  if (column.type == ColumnType::series && !column.categories.empty()) {
    std::vector<int64_t> of_series{0};
    for (std::string text : column.categories) {
      std::ranges::replace_if(text, [](char letter) { return letter == ',' || letter == '[' || letter == ']'; }, ' ');
      of_series.push_back(std::ssize(split_words(text)));
    }
    json["steps"] = spread_of_lengths(of_series, values);
  }
  if (column.type != ColumnType::text || column.categories.empty()) return json;
  for (const Tokens tokens : {Tokens::words, Tokens::chars}) {
    std::vector<int64_t> of_texts{0};
    for (const std::string& text : column.categories) of_texts.push_back(std::ssize(tokenize(text, tokens)));
    json[name_of(tokens)] = spread_of_lengths(of_texts, values);
  }
  return json;
}

Json inspect(const Dataset& dataset, const std::string& target) {
  const Graph& graph = dataset.graph;
  const Tensor graph_nodes = at::diff(graph.graph_offsets());
  const Tensor graph_edges = at::diff(graph.incoming().offsets.index_select(0, graph.graph_offsets()));
  const auto largest = [](const Tensor& counts) { return counts.numel() == 0 ? 0 : counts.max().item<int64_t>(); };
  Json report = {{"format", dataset.format},
                 {"graphs", graph.num_graphs()},
                 {"nodes", graph.num_nodes()},
                 {"edges", graph.num_edges()},
                 {"max_nodes", largest(graph_nodes)},
                 {"max_edges", largest(graph_edges)},
                 {"median_nodes", graph_nodes.numel() == 0 ? 0 : graph_nodes.median().item<int64_t>()},
                 {"max_in_degree", largest(at::diff(graph.incoming().offsets))},
                 {"target", target},
                 {"classes", 0}};

  const Column* labels = dataset.find(Level::graph, target);
  if (labels == nullptr) labels = dataset.find(Level::node, target);
  if (labels == nullptr) labels = dataset.find(Level::edge, target);
  if (labels != nullptr && (labels->type != ColumnType::numeric || holds_whole_numbers(dataset.values(*labels)))) {
    report["class_counts"] = value_counts(dataset, *labels);
    report["classes"] = report["class_counts"].size();
  } else if (labels != nullptr) {
    const ColumnStatistics all = column_statistics(dataset.values(*labels).view({-1, 1}), {})[0];
    report["target_note"] = fmt::format("none: \"{}\" holds numbers from {:.4g} to {:.4g}, with the mean {:.4g}",
                                        labels->name, all.min, all.max, all.mean);
  } else {
    report["target_note"] = fmt::format("no column is named \"{}\"; --target names another", target);
  }
  if (const Column* split = own_split(dataset, Level::node)) report["split"] = value_counts(dataset, *split);
  report["columns"] = Json::array();
  for (const Column& column : dataset.columns) report["columns"].push_back(describe_column(dataset, column));
  if (Json time = describe_time(dataset); !time.is_null()) report["time"] = std::move(time);
  report["histograms"] = Json::object();
  if (dataset.is_collection)
    report["histograms"] = {{"nodes", by_octave(graph_nodes)}, {"edges", by_octave(graph_edges)}};
  if (graph.num_edges() > 0) report["histograms"]["in_degree"] = by_octave(at::diff(graph.incoming().offsets));
  report["oddities"] = find_oddities(graph, graph_nodes, graph_edges);
  if (dataset.related) add_related(report, *dataset.related);
  return report;
}

std::string format_inspection(const Json& report) {
  std::string text;
  const auto line = [&](std::string_view name, const std::string& value) {
    text += fmt::format("{:<15}{}\n", name, value);
  };
  line("format", report.at("format"));
  for (const char* key : {"graphs", "nodes", "edges", "max_nodes", "max_edges", "median_nodes", "max_in_degree"}) {
    line(key, report.at(key).dump());
  }
  if (report.contains("questions")) line("questions", report.at("questions").dump());
  line("classes",
       report.contains("class_counts") ? report.at("classes").dump() : report.at("target_note").get<std::string>());
  if (report.contains("split")) line("split", format_counts(report.at("split")));
  line("oddities", format_counts(report.at("oddities")));
  if (const Json time = report.value("time", Json()); !time.is_null()) {
    line("time", fmt::format("{} steps from {} to {}", time["steps"].dump(), time["first"].get<std::string>(),
                             time["last"].get<std::string>()));
    if (time.contains("fault")) line("as a series", time["fault"]);
  }
  for (const Json& column : report.at("columns")) {
    const int64_t blanks = column.at("blanks");
    line(column.at("level").get<std::string>() + " column",
         fmt::format(
             "{}: {}, {}{}{}", column.at("name").get<std::string>(), column.at("type").get<std::string>(),
             column.contains("width") ? "width " + column.at("width").dump() : counted(column.at("distinct"), "value"),
             blanks > 0 ? ", " + counted(blanks, "blank") : "",
             column.contains("words")   ? fmt::format("; words ({}); chars ({})", format_counts(column.at("words")),
                                                      format_counts(column.at("chars")))
             : column.contains("steps") ? fmt::format("; steps ({})", format_counts(column.at("steps")))
                                        : ""));
  }
  if (report.contains("tables")) text += draw_schema(report);
  if (report.contains("class_counts")) text += draw_bars("classes", report.at("class_counts"));
  for (const auto& [name, counts] : report.at("histograms").items())
    text += draw_bars(name == "in_degree" ? "nodes by their incoming edges" : "graphs by their " + name, counts);
  return printable(text);
}

}  // namespace graphfit
