#include "data/splits/split_file.h"

#include <nlohmann/json.hpp>
#include <set>
#include <unordered_map>

#include "core/fail.h"
#include "core/tensors.h"
#include "core/text.h"
#include "data/splits/split.h"
#include "io/csv.h"
#include "io/file_set.h"
#include "io/json_file.h"
#include "io/line_reader.h"
#include "io/parquet_files.h"

namespace graphfit {
namespace {

constexpr std::array part_names{"train", "val", "test"};

struct ListedId {
  std::string id;
  Part part;
  std::string place;
};
using ListedSplit = std::vector<ListedId>;

/// Parts may lie deeper, as under the "model_selection" of Errica et al. (2020). There, the first of several counts.
void collect_parts(const nlohmann::json& json, const std::string& file, ListedSplit& split) {
  for (const auto& [key, value] : json.items()) {
    std::string_view name = key;
    for (const std::string_view suffix : {"_idx", "_ids", "_index", "_indices"}) {
      if (name.ends_with(suffix)) name.remove_suffix(suffix.size());
    }
    if (const std::optional<Part> part = part_named(name)) {
      if (!value.is_array()) fail("{}: \"{}\" must be a list of ids, but is {}.", file, key, excerpt(value.dump()));
      for (const auto& id : value) {
        if (!id.is_string() && !id.is_number_integer())
          fail("{}: \"{}\" holds {}, but an id is a text or a whole number.", file, key, excerpt(id.dump()));
        split.push_back({id.is_string() ? id.get<std::string>() : id.dump(), *part,
                         fmt::format("{}: {}[{}]", file, key, &id - &value[0])});
      }
    } else if (value.is_array() && !value.empty() && value[0].is_object()) {
      collect_parts(value[0], file, split);
    } else if (value.is_array() || value.is_object()) {
      fail("{}: unknown part {}. {} Several splits go in a list.", file, excerpt(key),
           suggest(key, {"train", "val", "test"}));
    }
  }
}

std::vector<ListedSplit> read_json_splits(const std::filesystem::path& file) {
  const nlohmann::json json = read_json(decompressed(open_file(file)));
  std::vector<ListedSplit> splits;
  for (const auto& entry : json.is_array() ? json : nlohmann::json::array({json})) {
    if (!entry.is_object())
      fail("{}: needs {{\"train\": [ids], \"val\": [ids], \"test\": [ids]}}, or a list of those.", file.string());
    collect_parts(entry, file.string(), splits.emplace_back());
  }
  return splits;
}

ListedSplit read_split_table(const std::filesystem::path& file) {
  const Table table = read_table(file);
  if (table.header().size() == 1)
    fail("{}: needs the columns id and split. For a file for each part, name their folder.", file.string());
  const size_t id = table.find("graph") ? *table.find("graph") : table.require("id");
  const size_t name = table.require("split");
  ListedSplit split;
  for (int64_t row = 0; row < table.rows(); ++row) {
    if (table.cell(row, name).empty()) continue;
    const std::optional<Part> part = part_named(table.cell(row, name));
    if (!part)
      fail("{}: the split is {}. Use train, val, test or a blank.", table.place(row), excerpt(table.cell(row, name)));
    split.push_back({std::string(table.cell(row, id)), *part, table.place(row)});
  }
  return split;
}

/// A file for each part, named after it, with an id on each line.
ListedSplit read_split_folder(const std::filesystem::path& folder) {
  const FileSet files(folder);
  ListedSplit split;
  for (const std::string& name : files.names_ending_in("")) {
    const std::optional<Part> part = part_named(std::filesystem::path(name).stem().string());
    if (!part) continue;
    for (LineReader lines(files.open(name)); lines.next_filled();)
      split.push_back({std::string(trim(lines.line())), *part, lines.place()});
  }
  return split;
}

std::vector<ListedSplit> read_splits(const std::filesystem::path& file) {
  std::vector<ListedSplit> splits;
  if (std::error_code absent; std::filesystem::is_directory(file, absent)) {
    splits = {read_split_folder(file)};
  } else if (without_compression_suffix(lower_case(file.filename().string())).ends_with(".json")) {
    splits = read_json_splits(file);
  } else {
    splits = {read_split_table(file)};
  }
  if (splits.empty() || std::ranges::any_of(splits, &ListedSplit::empty))
    fail("{}: holds a split with no ids under train, val or test.", file.string());
  return splits;
}

}  // namespace

int64_t count_splits(const std::filesystem::path& file) { return std::ssize(read_splits(file)); }

Tensor split_from_file(const Dataset& dataset, Level level, const SplitOptions& options) {
  const std::string file = options.file.string();
  const std::vector<ListedSplit> splits = read_splits(options.file);
  if (const int64_t needed = std::max(options.fold.value_or(0) + 1, options.folds.value_or(0));
      needed > std::ssize(splits))
    fail("{}: holds {}, but data.split asks for {}. Folds count from 0.", file, counted(std::ssize(splits), "split"),
         needed);

  std::vector<std::string> keys(dataset.related ? dataset.graph.num_nodes() : 0);
  for (int64_t row = 0; row < std::ssize(keys); ++row) keys[row] = dataset.id(level, row);
  if (std::set<std::string_view>(keys.begin(), keys.end()).size() < keys.size())
    fail(
        "data.split.file: lists ids, but several questions have the same. Give them a split column, or split by time.");
  const std::vector<std::string>& ids = dataset.related         ? keys
                                        : level == Level::graph ? dataset.graph_ids
                                                                : dataset.node_ids;
  std::unordered_map<std::string_view, int64_t> row_of;
  for (const std::string& id : ids) row_of.emplace(id, std::ssize(row_of));

  Tensor split = at::full({dataset.graph.count(level)}, -1, at::kChar);
  const auto parts = elements<int8_t>(split);
  for (const auto& [id, part, place] : splits[options.fold.value_or(0)]) {
    const auto named = row_of.find(id);
    const int64_t row = ids.empty() ? parse_integer(id).value_or(-1) : named == row_of.end() ? -1 : named->second;
    if (row < 0 || row >= std::ssize(parts)) {
      fail("{}: names the {} {}, which {} does not have. {}", place, name_of(level), excerpt(id), dataset.name,
           ids.empty() ? fmt::format("They are numbered from 0 to {}.", std::ssize(parts) - 1)
                       : fmt::format("Use its ids, such as {}.", excerpt(ids.front())));
    }
    if (parts[row] >= 0 && parts[row] != part)
      fail("{}: {} {} is in two parts of one split, {} and {}. Keep it in one.", place, name_of(level), id,
           part_names.at(parts[row]), part_names.at(part));
    parts[row] = part;
  }
  return split;
}

}  // namespace graphfit
