// Related tables in a converted dataset.

#include <nlohmann/json.hpp>
#include <set>

#include "core/fail.h"
#include "core/tensors.h"
#include "data/columns/columns.h"
#include "data/converted/converted.h"
#include "data/related/questions.h"
#include "io/model_files.h"
#include "io/numpy.h"
#include "io/output_file.h"

namespace graphfit {
namespace {

nlohmann::json clock_of(const Times& times) {
  return {
      {"order", times.order}, {"numbers", times.numbers}, {"ticks", times.ticks}, {"is_calendar", times.is_calendar}};
}

Times clock_in(const nlohmann::json& entry) {
  const nlohmann::json& clock = entry.at("clock");
  return {{}, {}, clock.at("order"), clock.at("numbers"), clock.at("ticks"), clock.at("is_calendar")};
}

/// The arrays of one table, relation or set of questions. An undefined one has no file.
class ArrayFiles {
 public:
  ArrayFiles(std::filesystem::path folder, std::string prefix)
      : folder_(std::move(folder)), prefix_(std::move(prefix)) {}

  /// Returns their names.
  nlohmann::json write(const TensorMap& arrays) const {
    nlohmann::json names = nlohmann::json::array();
    for (const auto& [name, values] : arrays) {
      if (!values.defined()) continue;
      write_array(path(name), values);
      names.push_back(name);
    }
    return names;
  }

  /// With -1, `rows` may be any.
  Tensor map(const nlohmann::json& entry, const std::string& name, at::ScalarType type, int64_t rows = -1) const {
    if (!entry.at("arrays").get<std::set<std::string>>().contains(name)) return {};
    Tensor values = map_npy(path(name)).view_or_copy();
    if (values.dim() != 1 || values.scalar_type() != type || (rows >= 0 && values.numel() != rows)) refuse(name);
    return values;
  }

  /// Each number must lie from `least` to below `end`.
  Tensor map_rows(const nlohmann::json& entry, const std::string& name, int64_t rows, int64_t least,
                  int64_t end) const {
    Tensor values = map(entry, name, at::kInt, rows);
    const auto is_outside = [&](int32_t row) { return row < least || row >= end; };
    if (values.defined() && std::ranges::any_of(elements<const int32_t>(values), is_outside)) refuse(name);
    return values;
  }

  /// They must rise from 0 or more to `last`.
  template <class Index>
  void check_ends(const std::string& name, const Tensor& values, int64_t last) const {
    if (!values.defined() || values.numel() == 0) return;
    const auto ends = elements<const Index>(values);
    if (ends.front() < 0 || ends.back() != last || !std::ranges::is_sorted(ends)) refuse(name);
  }

  Times map_times(const nlohmann::json& entry, int64_t rows) const {
    Times times = clock_in(entry);
    times.utc = map(entry, "times", at::kDouble, rows);
    times.local = map(entry, "local_times", at::kDouble, rows);
    if (!times.local.defined()) times.local = times.utc;
    return times;
  }

 private:
  std::filesystem::path path(const std::string& name) const {
    return folder_ / fmt::format("{}-{}.npy", prefix_, name);
  }
  [[noreturn]] void refuse(const std::string& name) const {
    fail("{} does not hold what the manifest says.", path(name).filename().string());
  }

  std::filesystem::path folder_;
  std::string prefix_;
};

TensorMap with_times(TensorMap arrays, const Times& times) {
  arrays["times"] = times.utc;
  if (!times.local.is_same(times.utc)) arrays["local_times"] = times.local;
  return arrays;
}

std::string table_folder(size_t table) { return fmt::format("table-{}", table); }

RelatedData::Nodes map_table(const std::filesystem::path& folder, size_t number, const nlohmann::json& entry) {
  const ArrayFiles files(folder, table_folder(number));
  RelatedData::Nodes table{entry.at("name"), ConvertedReader().read(folder / table_folder(number), {}),
                           entry.at("key")};
  table.columns.name = fmt::format("{}/{}", folder.string(), table.name);
  table.keys = {files.map(entry, "key_bytes", at::kByte), files.map(entry, "key_ends", at::kLong, table.rows())};
  if (table.keys.are_given()) files.check_ends<int64_t>("key_ends", table.keys.ends, table.keys.bytes.numel());
  table.time_column = entry.at("time");
  table.times = files.map_times(entry, table.rows());
  table.is_implied = entry.at("is_implied");
  entry.at("header").get_to(table.header);
  return table;
}

RelatedData::Relation map_relation(const ArrayFiles& files, const nlohmann::json& entry, const RelatedData& data) {
  RelatedData::Relation relation{entry.at("name"), entry.at("source"), entry.at("target")};
  const int64_t targets = data.tables.at(relation.target).rows();
  auto& [offsets, sources, times] = relation.edges;
  offsets = files.map(entry, "offsets", at::kInt, targets + 1);
  sources = files.map_rows(entry, "sources", offsets.defined() ? -1 : targets, offsets.defined() ? 0 : -1,
                           data.tables.at(relation.source).rows());
  times = files.map(entry, "times", at::kDouble, sources.size(0));
  files.check_ends<int32_t>("offsets", offsets, sources.size(0));
  return relation;
}

RelatedData map_tables(const std::filesystem::path& folder, int64_t questions) {
  const nlohmann::json manifest = read_json(folder / converted_file::related);
  RelatedData data{.table_clock = clock_in(manifest), .is_mapped = true};
  for (const auto& entry : manifest.at("tables")) data.tables.push_back(map_table(folder, data.tables.size(), entry));
  for (const auto& entry : manifest.at("relations"))
    data.relations.push_back(map_relation({folder, fmt::format("relation-{}", data.relations.size())}, entry, data));
  for (const auto& entry : manifest.at("links"))
    data.links.push_back({entry.at("table"), entry.at("column"), entry.at("to"), entry.at("blanks"),
                          entry.at("unknown"), entry.at("first_unknown")});

  const nlohmann::json& entry = manifest.at("questions");
  if (entry.at("table") < 0) return data;
  const ArrayFiles files(folder, "questions");
  const RelatedData::Nodes& table = data.tables.at(entry.at("table"));
  data.questions = {entry.at("table"), files.map_rows(entry, "rows", questions, 0, table.rows()), entry.at("file"),
                    entry.at("time"), entry.at("at_own_times") ? table.times : files.map_times(entry, questions)};
  if (!data.questions.rows.defined() && questions != table.rows())
    fail("its questions are not the rows of {}.", table.name);
  return data;
}

}  // namespace

void write_related(const std::filesystem::path& folder, const RelatedData& data) {
  const auto none = nlohmann::json::array();
  nlohmann::json manifest = {
      {"tables", none}, {"relations", none}, {"links", none}, {"clock", clock_of(data.table_clock)}};
  for (const RelatedData::Nodes& table : data.tables) {
    const std::string own = table_folder(manifest["tables"].size());
    std::filesystem::create_directory(folder / own);
    write_dataset(folder / own, table.columns);
    manifest["tables"].push_back(
        {{"name", table.name},
         {"key", table.key_column},
         {"time", table.time_column},
         {"clock", clock_of(table.times)},
         {"is_implied", table.is_implied},
         {"header", table.header},
         {"arrays",
          ArrayFiles(folder, own)
              .write(with_times({{"key_bytes", table.keys.bytes}, {"key_ends", table.keys.ends}}, table.times))}});
  }
  for (const auto& [name, source, target, edges] : data.relations) {
    const ArrayFiles files(folder, fmt::format("relation-{}", manifest["relations"].size()));
    manifest["relations"].push_back(
        {{"name", name},
         {"source", source},
         {"target", target},
         {"arrays", files.write({{"offsets", edges.offsets}, {"sources", edges.sources}, {"times", edges.times}})}});
  }
  for (const RelatedData::Link& link : data.links) {
    manifest["links"].push_back({{"table", link.table},
                                 {"column", link.column},
                                 {"to", link.to},
                                 {"blanks", link.blanks},
                                 {"unknown", link.unknown},
                                 {"first_unknown", link.first_unknown}});
  }
  const RelatedData::Questions& questions = data.questions;
  const bool at_own_times =
      questions.times.utc.defined() && questions.times.utc.is_same(data.tables.at(questions.table).times.utc);
  manifest["questions"] = {
      {"table", questions.table},
      {"file", questions.file},
      {"time", questions.time_column},
      {"clock", clock_of(questions.times)},
      {"at_own_times", at_own_times},
      {"arrays", ArrayFiles(folder, "questions")
                     .write(with_times({{"rows", questions.rows}}, at_own_times ? Times() : questions.times))}};
  write_atomically(folder / converted_file::related,
                   {manifest.dump(1, ' ', false, nlohmann::json::error_handler_t::replace), "\n"});
}

Dataset map_related(const std::filesystem::path& folder, Dataset questions, const ReadOptions& options) {
  RelatedData data = blaming_damage(folder, [&] { return map_tables(folder, questions.graph.num_nodes()); });
  const std::shared_ptr<const TableSource> beside = TableSource::open(folder, options);
  const std::optional<ExampleOptions>& asked = options.examples;
  const bool are_stored = asked ? data.find(asked->table) == data.questions.table &&
                                      is_among(table_name(asked->file), {data.questions.file}) &&
                                      (asked->file.empty() || !beside->find(asked->file))
                                : data.questions.table >= 0;
  Dataset dataset = are_stored ? dataset_of_questions(std::move(data), std::move(questions))
                               : with_questions(std::move(data), beside.get(), options);
  if (asked && asked->time && !is_among(*asked->time, {dataset.related->questions.time_column}))
    fail("data.examples.time: {} was converted without it. Convert the data again, from this config.", folder.string());
  return dataset;
}

}  // namespace graphfit
