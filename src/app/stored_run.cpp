#include "app/stored_run.h"

#include "app/run_directory.h"
#include "core/fail.h"
#include "data/tables/table_files.h"
#include "graphfit/app/config_file.h"
#include "graphfit/io/safetensors.h"
#include "train/runs.h"

namespace graphfit {

StoredRun::StoredRun(std::filesystem::path folder, const std::vector<std::string>& overrides, const Registry& registry)
    : directory(std::move(folder)) {
  if (!std::filesystem::exists(directory / run_file::config)) {
    fail("{}: is not a run directory, since it has no {}. Give the folder that graphfit train wrote.",
         directory.string(), run_file::config);
  }
  if (std::filesystem::is_empty(directory / run_file::config))
    fail("{}: is empty, so nothing tells how the run was set up. Put it back.",
         (directory / run_file::config).string());
  for (const std::string& assignment : overrides) {
    constexpr std::array free_keys{"device",      "metrics",         "batch",
                                   "memory",      "data.path",       "data.format",
                                   "data.types",  "data.repair",     "data.adjacency",
                                   "data.time",   "train.precision", "train.deterministic",
                                   "threshold",   "data.nodes",      "data.edges",
                                   "data.labels", "data.encoding",   "data.missing",
                                   "data.dates",  "data.examples",   "data.history_until"};
    if (std::ranges::any_of(free_keys, [&](const char* free) { return assignment.starts_with(free); })) continue;
    // A pretrained model may have moved. Whether it is still the same is checked later.
    const std::string key = assignment.substr(0, assignment.find('='));
    if (key.starts_with("model.encoder.") && (key.ends_with(".model") || key.ends_with(".tokenizer"))) continue;
    fail("override {}: the run's model, features and split are fixed. These may change: {}.", assignment,
         fmt::join(free_keys, ", "));
  }
  const auto changes = [&](const char* key) {
    return std::ranges::any_of(overrides, [&](const std::string& given) { return given.starts_with(key); });
  };
  keeps_format_ = changes("data.format");
  keeps_files_ = changes("data.nodes.file") || changes("data.edges.file") || changes("data.labels.file") ||
                 changes("data.examples");
  keeps_adjacency_ = !changes("data.adjacency");
  std::vector<std::string> all{"train.monitor=null"};  // it may name a metric that an override leaves out
  all.insert(all.end(), overrides.begin(), overrides.end());
  config = load_config(directory / run_file::config, all, registry);
}

std::vector<std::filesystem::path> StoredRun::inner_runs() const {
  if (count_runs(config) == 1) return {};
  std::vector<std::filesystem::path> folders;
  for (const SingleRun& run : runs_of(config)) {
    if (!std::filesystem::exists(folders.emplace_back(directory / run.name) / run_file::config)) {
      fail("{}: its run {} never started. Name one that did, such as {}.", directory.string(), run.name,
           folders[0].string());
    }
  }
  return folders;
}

Schema StoredRun::load_schema() {
  if (!std::filesystem::exists(directory / run_file::weights))
    fail("{}: has no {}, so its run stopped before any epoch was scored.", directory.string(), run_file::weights);
  Schema schema = with_tasks_of(config, Schema::load(directory / run_file::schema));
  for (const auto& [column, type] : schema.column_types()) config.data.types[column] = type;
  config.data.has_plain_tables = schema.is_early();
  if (keeps_adjacency_) config.data.series_order = schema.series_order;
  for (size_t i = 0; i < std::min(schema.sequences.size(), config.data.sequences.size()); ++i) {
    if (schema.sequences[i].tokenizer) schema.sequences[i].tokenizer = config.data.sequences[i].tokenizer;
  }
  return schema;
}

void StoredRun::read_from(const std::filesystem::path& data) {
  // A format that the run had to name serves for files of the same kind.
  if (!keeps_format_ && data.extension() != config.data.path.extension()) config.data.format.reset();
  const std::filesystem::path series = data / config.data.path.filename();
  std::error_code absent;
  config.data.path = !config.data.adjacency.empty() && std::filesystem::is_regular_file(series, absent) ? series : data;
  config.data.generate.reset();
  // Other data may call its files otherwise, and needs no labels.
  DataOptions& options = config.data;
  if (!std::filesystem::exists(data, absent) || keeps_files_) return;
  const TableFiles files(data, {});
  if (options.labels && !files.has(options.labels->file)) options.labels.reset();
  if (options.examples && !options.examples->file.empty()) {
    const std::string name = std::filesystem::path(options.examples->file).filename();
    if (files.has(name)) options.examples->file = name;
  }
  const bool is_the_table = files.is_one_file() && !(options.nodes && options.edges);
  for (std::optional<TableOptions>* table : {&options.nodes, &options.edges}) {
    if (*table && (is_the_table || !files.has((*table)->file))) (*table)->file.clear();
  }
}

void StoredRun::read_from(HeldData data) {
  config.data.held = std::move(data);
  config.data.generate.reset();
  config.data.labels.reset();
}

TensorMap StoredRun::load_weights() const { return load_safetensors(directory / run_file::weights); }

}  // namespace graphfit
