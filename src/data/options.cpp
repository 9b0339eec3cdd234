#include "graphfit/data/options.h"

#include <array>
#include <cmath>
#include <set>

#include "core/fail.h"
#include "core/text.h"
#include "data/splits/split.h"
#include "data/time/moments.h"
#include "graphfit/core/registry.h"
#include "io/text_encoding.h"

namespace graphfit {

namespace {

/// Folds and files decide some parts themselves, so those keys are refused, and left out of a resolved config.
void describe_fixed_parts(Fields& f, const SplitOptions& split) {
  const bool has_file = !split.file.empty();
  for (const char* key : {"train", "test", "val", "seed"}) {
    if (!has_file && (key == std::string_view("val") || key == std::string_view("seed"))) continue;
    f.check(!f.has(key), key, fmt::format("cannot be combined with {}. Remove one.", has_file ? "file" : "folds"));
    f.record(key, {});
  }
  if (!split.folds) return;
  f.check(split.fold.value_or(0) < *split.folds, "fold",
          fmt::format("counts from 0, so it must be below {}.", *split.folds));
  f.check(has_file || split.val < 1 - 1 / static_cast<double>(*split.folds), "val", "leaves nothing to train on.");
}

/// Returns whether the parts are given by where they start in time. A number below 1 is a fraction.
bool describe_starts(Fields& f, SplitOptions& split) {
  const auto is_start = [&](const char* key) {
    const Field given = f.field().member(key);
    return given.is(Setting::Shape::scalar) && parse_real(given.text()).value_or(1) >= 1;
  };
  if (!split.time || !(is_start("val") || is_start("test") || split.val_start || split.test_start)) return false;
  for (const char* key : {"train", "val", "test"}) {
    f.check(
        !f.field().member(key).is(Setting::Shape::scalar) || (is_start(key) && key != std::string_view("train")), key,
        "does not go with a time at which another part starts. Give val and test as times, or all parts as fractions.");
  }
  f.record("train", {});
  f("val", split.val_start);
  f("test", split.test_start);
  return true;
}

/// An option that is left out of a resolved config while it has its default, as in the configs of earlier releases.
template <class T>
void describe_if_set(Fields& f, std::string_view name, T& value) {
  f(name, value);
  if (value == T()) f.record(name, {});
}

void describe_parts_to_rank(Fields& f, SplitOptions& split) {
  const char* own = split.last ? "last" : "files";
  for (const char* key : {"train", "test", "folds", "fold", "file", "group", split.last ? "val" : "time"}) {
    const Field given = f.field().member(key);
    f.check(!f.has(key) || given.is(Setting::Shape::null), key,
            fmt::format("cannot be combined with {}. Remove one.", own));
    f.record(key, {});
  }
  f.check(split.last.value_or(1) > 0, "last", "must be at least 1.");
  f.check(!split.last || split.files.empty(), "files", "cannot be combined with last. Remove one.");
  if (split.last) return;
  f("val", split.val, at_least_and_below(0, 1));
  f("seed", split.seed, at_least(0));
  std::set<std::optional<Part>> parts;
  for (const auto& [name, file] : split.files) parts.insert(part_named(name));
  f.check(parts.size() == split.files.size() && !parts.contains(std::nullopt) && parts.contains(train_part), "files",
          "takes the form {train: FILE, val: FILE, test: FILE}, of which the last two may be left out.");
}

void describe_related(Fields& f, DataOptions& data) {
  f("tables", data.tables);
  if (data.tables.empty()) f.record("tables", {});
  f("examples", data.examples);
  // A file of questions is looked for in the data, and then beside the config.
  if (const Field file = f.field().member("examples").member("file");
      data.examples && file.is(Setting::Shape::scalar) && !file.text().empty()) {
    std::error_code absent;
    const std::filesystem::path folder =
        std::filesystem::is_directory(data.path, absent) ? data.path : data.path.parent_path();
    if (!data.in_memory && !std::filesystem::exists(folder / file.text(), absent) &&
        std::filesystem::exists(file.file(), absent)) {
      data.examples->file = file.file();
      f.record("examples", check_options(data.examples));
    }
  }
  f("history_until", data.history_until);
  f("label_delay", data.label_delay);
  f.check(!data.label_delay || parse_duration(*data.label_delay), "label_delay",
          "needs a length of time, such as 30 days, 12 hours, or a number where the times are numbers.");
  f.check(data.tables.empty() || (!data.nodes && !data.edges && !data.labels), "tables",
          "does not go with data.nodes, data.edges or data.labels. List those tables here.");
}

}  // namespace

void SplitOptions::describe(Fields& f) {
  f("time", time);
  f("group", group);
  describe_if_set(f, "last", last);
  describe_if_set(f, "files", files);
  if (last || !files.empty()) return describe_parts_to_rank(f, *this);
  const bool has_starts = describe_starts(f, *this);
  if (!has_starts) {
    f("train", train, between(0, 1));
    f("val", val, between(0, 1));
    f("test", test, between(0, 1));
  }
  f("seed", seed, at_least(0));
  f("folds", folds, between(2, 100000));
  f("fold", fold, at_least(0));
  f("file", file);
  f.check(!time || (!group && !folds && file.empty()), "time",
          "cannot be combined with group, folds or file. Remove one.");
  f.check(!group || file.empty(), "group", "cannot be combined with file. Remove one.");
  if (has_starts) return;
  if (folds || !file.empty()) return describe_fixed_parts(f, *this);
  f.check(!fold, "fold", "needs folds or a file.");

  // The parts that a config leaves out share what the others leave, in the ratio of their defaults.
  const std::array parts{std::pair("train", &train), std::pair("val", &val), std::pair("test", &test)};
  double given = 0;
  double defaults = 0;
  for (const auto& [name, part] : parts) (f.has(name) ? given : defaults) += *part;
  const bool any_given = f.has("train") || f.has("val") || f.has("test");
  for (const auto& [name, part] : parts) {
    if (!any_given || f.has(name) || defaults == 0) continue;
    *part = std::round(std::max(1 - given, 0.0) * *part / defaults * 1e12) / 1e12;
    f.record(name, Setting::scalar(fmt::to_string(*part)));
  }
  f.check(train + val + test <= 1 + 1e-9, {},
          fmt::format("the parts must sum to at most 1, but sum to {:g}.", train + val + test));
}

std::vector<std::string> enum_names(Repairs::UnknownNodes /*choice*/) { return {"error", "drop", "add"}; }
std::vector<std::string> enum_names(Repairs::RaggedRows /*choice*/) { return {"error", "drop", "fill"}; }
std::vector<std::string> enum_names(Repairs::DuplicateIds /*choice*/) { return {"error", "drop"}; }
std::vector<std::string> enum_names(Repairs::BlankNumbers /*choice*/) { return {"mean", "zero", "error", "flag"}; }
std::vector<std::string> enum_names(NegativesFrom /*from*/) { return {"uniform", "popularity", "step"}; }
std::vector<std::string> enum_names(Forecast /*forecast*/) { return {"value", "change"}; }

Setting TableOptions::bind(const Field& field) {
  const bool is_short = field.is(Setting::Shape::scalar);
  if (is_short) file = field.text();
  Fields f(is_short ? Field(nullptr, nullptr, field.path()) : field);
  describe_if_set(f, "file", file);
  if (field.path().ends_with("edges")) {
    f("source", source);
    f("target", target);
    describe_if_set(f, "relation", relation);
  } else {
    f("id", id);
  }
  f("header", header);
  if (!field.path().ends_with("labels")) describe_if_set(f, "time", time);
  return f.finish();
}

Setting RelatedTable::Time::bind(const Field& field) {
  if (field.given() != nullptr) is_link = field.is(Setting::Shape::map);
  if (!is_link) return detail::bind_option(field, column, {});
  Fields f(field);
  f.required("from", column);
  return f.finish();
}

void RelatedTable::describe(Fields& f) {
  describe_if_set(f, "key", key);
  describe_if_set(f, "links", links);
  f("time", time);
  describe_if_set(f, "features", features);
  describe_if_set(f, "vectors", vectors);
  describe_if_set(f, "edge", edge);
  f("reverse", reverse);
  if (reverse) f.record("reverse", {});

  const auto is_link = [&](const std::string& column) {
    return std::ranges::count(links, lower_case(column), [](const auto& link) { return lower_case(link.first); }) > 0;
  };
  f.check(!time || !time->is_link || is_link(time->column), "time",
          "comes from a column that is not among the links. Add it there.");
  f.check(edge.empty() || (edge.size() == 2 && edge[0] != edge[1] && std::ranges::all_of(edge, is_link)), "edge",
          "needs two columns that are among the links: the source, and then the target.");
  f.check(edge.empty() || (!features && !vectors), "edge",
          "makes edges of the rows, which then have no features or vectors.");
  f.check(reverse || !edge.empty(), "reverse", "is for a table with the key \"edge\".");
}

Setting ExampleOptions::bind(const Field& field) {
  const bool is_short = field.is(Setting::Shape::scalar);
  if (is_short) table = field.text();
  Fields f(is_short ? Field(nullptr, nullptr, field.path()) : field);
  f.required("table", table);
  if (f.field().member("file").is(Setting::Shape::null)) {
    file.clear();
    f.record("file", {});
  } else {
    describe_if_set(f, "file", file);
  }
  describe_if_set(f, "id", id);
  describe_if_set(f, "time", time);
  return f.finish();
}

void Repairs::describe(Fields& f) {
  f("unknown_nodes", unknown_nodes);
  f("ragged_rows", ragged_rows);
  f("duplicate_ids", duplicate_ids);
  f("blank_numbers", blank_numbers);
}

void DataOptions::describe(Fields& f) {
  f("path", path);
  f("name", name);
  f("generate", generate);
  describe_if_set(f, "in_memory", in_memory);
  f("format", format);
  f("nodes", nodes);
  f("edges", edges);
  f("labels", labels);
  describe_related(f, *this);
  f("bipartite", bipartite);
  f("encoding", encoding);
  f("dates", dates);
  describe_if_set(f, "missing", missing);
  f("types", types);
  f("repair", repair);
  if (const Field given = f.field().member("split"); given.is(Setting::Shape::scalar) || given.is(Setting::Shape::list))
    given.fail("takes the form {train: 0.8, val: 0.1, test: 0.1}, {folds: 10}, {time: COLUMN} or {file: PATH}.");
  f("split", split);
  f("target", target);
  if (target.size() == 1) f.record("target", Setting::scalar(target[0]));
  f("positive", positive);
  f("features", features);
  describe_if_set(f, "exclude", exclude);
  describe_if_set(f, "skewed", skewed);
  f("undirected", undirected);
  f("negatives", negatives, between(1, 1000000));
  describe_if_set(f, "negatives_from", negatives_from);
  describe_if_set(f, "hide_step_links", hide_step_links);
  f("transforms", transforms);
  f("scaling", scaling);
  f("window", window, between(1, 1 << 30));
  f("horizon", horizon, between(1, 1 << 20));
  describe_if_set(f, "forecast", forecast);
  f("time", time);
  f("adjacency", adjacency);
  if (const Registry* registry = f.field().registry()) readers = registry->all<Reader>();
  f.check(f.field().given() == nullptr || !path.empty() || name || generate || in_memory, {},
          "needs the key \"path\".");
  f.check(!encoding || is_known_encoding(*encoding), "encoding",
          "is not known. Use a name such as gbk, shift_jis, euc-kr, windows-1251 or utf-16le.");
  f.check(!labels || !labels->file.empty(), "labels", "needs the key \"file\".");
  f.check(!name || !generate, "name", "cannot be combined with data.generate. Remove one, or set it to null.");
  f.check(!target.empty() && std::set(target.begin(), target.end()).size() == target.size(), "target",
          "needs one column, or a list of different columns.");
  f.check(path.empty() || !generate, "path", "cannot be combined with data.generate. Remove one, or set it to null.");
}

}  // namespace graphfit
