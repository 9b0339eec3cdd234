#include "app/init/related_choices.h"

#include "core/fail.h"
#include "core/muted_warnings.h"
#include "data/columns/categories.h"
#include "data/columns/columns.h"
#include "data/columns/sparse_columns.h"
#include "data/load.h"
#include "data/readers/readers.h"
#include "data/related/discovery.h"
#include "data/related/related_data.h"
#include "data/splits/split.h"
#include "data/tables/table_files.h"
#include "io/sqlite.h"

namespace graphfit {
namespace {

void take_tables(FoundTables found, DataOptions& data, std::map<std::string, std::string>& reasons) {
  data.tables = std::move(found.tables);
  // Questions that the model could also read would give their labels away before those are known.
  if (data.examples) data.tables.erase(table_name(data.examples->file));
  for (const auto& [table, reason] : found.reasons) reasons["tables." + table] = reason;
  if (!found.left_out.empty())
    reasons["tables"] = fmt::format("left out, since no link was found to them: {}", fmt::join(found.left_out, ", "));
}

/// The table and the name of the column to predict, if there is just one that it could be.
std::optional<std::pair<int32_t, std::string>> find_target_table(const RelatedData& data,
                                                                 const std::optional<std::string>& target) {
  std::vector<std::pair<int32_t, std::string>> found;
  std::vector<std::string> names;
  for (int32_t table = 0; table < std::ssize(data.tables); ++table) {
    for (const Column& column : data.tables[table].columns.columns) {
      names.push_back(data.tables[table].name + '.' + column.name);
      if (target ? is_among(*target, {column.name, names.back()}) : is_named_like_a_target(column))
        found.emplace_back(table, column.name);
    }
  }
  if (target && found.empty())
    fail("--target: no table has the column {}. {}", excerpt(*target), suggest(*target, names));
  if (target && found.size() > 1)
    fail("--target: several tables have the column \"{}\". Name one, as in {}.{}.", *target,
         data.tables[found[0].first].name, *target);
  return found.size() == 1 ? std::optional(found[0]) : std::nullopt;
}

/// A table with only a link, a time and the target is a file of questions about the table that it links to.
void choose_questions(Draft& draft, const RelatedData::Nodes& table) {
  DataOptions& data = draft.data;
  data.examples = {table.name};
  const auto listed = data.tables.find(table.name);
  const size_t others = own_split(table.columns, Level::node) != nullptr ? 2 : 1;
  if (listed == data.tables.end() || listed->second.links.size() != 1 || listed->second.key ||
      table.columns.columns.size() > others || data.tables.size() == 1)
    return draft.explain("examples",
                         table.has_times() ? "each row is asked about at its own time" : "each row is a question");
  const auto& [column, about] = *listed->second.links.begin();
  data.examples = {about, table.name, column,
                   table.time_column.empty() ? std::nullopt : std::optional(table.time_column)};
  draft.explain("examples", "a row of that file for each question");
  data.tables.erase(listed);
}

/// Empty if it can be a feature.
std::string why_no_feature(const Dataset& table, const Column& column) {
  if (is_sparse(table, column) || column.type == ColumnType::numeric) {
    const bool are_ids = is_named_like_an_id(column.name) && categorize(table, column).names.size() > 1000;
    return are_ids                                                      ? "ids"
           : width_of(table, column) == 1 && holds_times(table, column) ? "times, which may tell of later events"
                                                                        : "";
  }
  if (column.categories.empty()) return "blank";
  if (holds_times(table, column)) return "times, which may tell of later events";
  return holds_sequences(column.type) ? "text" : "";
}

void choose_table_features(Draft& draft) {
  constexpr double least_words = 5;
  constexpr size_t most_listed = 40;
  const RelatedData& data = *draft.dataset.related;
  for (const RelatedData::Nodes& table : data.tables) {
    const auto listed = draft.data.tables.find(table.name);
    if (listed == draft.data.tables.end() || listed->second.features || table.is_implied) continue;
    std::vector<std::string> features;
    if (!table.time_column.empty()) features.push_back(table.time_column);
    std::map<std::string, std::vector<std::string>> left_out;
    for (const Column& column : table.columns.columns) {
      if (is_named(column, "split") || is_among(column.name, draft.data.exclude)) continue;
      const std::string reason = why_no_feature(table.columns, column);
      if (reason == "text" && column.type == ColumnType::text && mean_words(column) >= least_words) {
        draft.texts.push_back(table.name + '.' + column.name);
        draft.data.types[draft.texts.back()] = ColumnType::text;
      } else {
        (reason.empty() ? features : left_out[reason]).push_back(column.name);
      }
    }
    if (features.size() <= most_listed || !left_out.empty()) listed->second.features = features;
    for (const auto& [reason, columns] : left_out)
      draft.explain("tables." + table.name, fmt::format("left out as {}: {}", reason, fmt::join(columns, ", ")));
  }
}

void choose_related_examples(Draft& draft, const std::optional<std::string>& target) {
  draft.guess = guess_task(draft.dataset, target);
  if (has_timed_questions(draft.dataset) && !draft.data.split && own_split(draft.dataset, Level::node) == nullptr) {
    draft.data.split = {.train = 0.7, .val = 0.15, .test = 0.15, .time = draft.dataset.related->questions.time_column};
    draft.explain("split", "in time order, so that no score comes from knowing the future");
  }
  choose_examples(draft);
  const RelatedData& data = *draft.dataset.related;
  if (has_timed_questions(draft.dataset) && data.questions.file.empty() && !draft.data.label_delay) {
    draft.data.label_delay = data.clock().is_calendar ? "0 days" : "0";
    draft.explain("label_delay", "later rows see earlier labels; say how long one takes to be known, such as 30 days");
  }
}

Dataset load_quietly(const DataOptions& data) {
  const MutedWarnings muted;  // they are about columns that the config will leave out
  return load_lean_dataset(data);
}

}  // namespace

void choose_database(DataOptions& data, std::map<std::string, std::string>& reasons) {
  if (std::error_code absent; !data.tables.empty() || data.format || data.nodes || data.edges || data.labels ||
                              data.held || !data.adjacency.empty() || !std::filesystem::exists(data.path, absent))
    return;
  const bool is_sqlite = SqliteFile::recognizes(data.path);
  const auto recognizes = [&](const Recipe<Reader>& reader) { return reader.make()->recognizes(data.path); };
  if (!is_sqlite && (TableFiles(data.path, {}).names().size() < 2 || std::ranges::any_of(data.readers, recognizes)))
    return;
  FoundTables found = find_related_tables(*TableSource::open(data.path, read_options(data)));
  if (is_sqlite && found.tables.empty()) fail("{}: has no table.", data.path.string());
  if (is_sqlite || found.are_a_database) take_tables(std::move(found), data, reasons);
}

void choose_tables_of(const TableSource& source, DataOptions& data, std::map<std::string, std::string>& reasons) {
  take_tables(find_related_tables(source), data, reasons);
}

bool choose_related(Draft& draft, const std::optional<std::string>& target) {
  DataOptions& data = draft.data;
  if (draft.dataset.format.empty()) choose_database(data, draft.reasons);
  if (data.tables.empty() && !draft.dataset.related) return false;
  if (!draft.dataset.related) draft.dataset = load_quietly(data);

  std::optional<std::string> column = target;
  if (!data.examples && !data.tables.empty()) {
    const auto found = find_target_table(*draft.dataset.related, target);
    if (!found && draft.dataset.related->questions.table < 0) {
      choose_table_features(draft);
      return true;
    }
    if (found) {
      column = found->second;
      choose_questions(draft, draft.dataset.related->tables[found->first]);
      draft.dataset = {};
      draft.dataset = load_quietly(data);
    }
  }
  choose_related_examples(draft, column);
  choose_table_features(draft);
  return true;
}

bool choose_ledger(Draft& draft) {
  const DataOptions& data = draft.data;
  if (!draft.is_table() || draft.guess.target == nullptr || !data.split || !data.split->time || data.labels ||
      draft.dataset.format != "csv")
    return false;
  const std::shared_ptr<const TableSource> source = TableSource::open(data.path, read_options(data));
  FoundTables found = source->tables().size() == 1 ? find_related_tables(*source) : FoundTables();
  if (found.tables.size() != 1 || !found.tables.begin()->second.time) return false;
  RelatedTable& table = found.tables.begin()->second;
  std::erase_if(table.links, [&](const auto& link) {
    return is_named(*draft.guess.target, link.first) || is_among(link.first, data.exclude);
  });
  if (table.links.empty()) return false;

  Draft linked{data, draft.reasons};
  linked.data.nodes.reset();
  linked.data.split->time = table.time->column;
  linked.data.examples = {found.tables.begin()->first};
  linked.reasons.erase("positive");
  linked.reasons.erase("target");
  linked.reasons.erase("nodes");
  linked.explain("examples", "each row is asked about at its own time, and sees earlier rows with the same ids");
  for (const auto& [column, implied] : std::map(table.links)) {
    found.tables[implied].vectors = false;
    found.reasons[implied] = "known by its earlier rows; true would also learn a vector for each id";
  }
  take_tables(std::move(found), linked.data, linked.reasons);
  choose_related(linked, draft.guess.target->name);
  linked.reasons["target"] = draft.reasons["target"];
  draft = std::move(linked);
  return true;
}

void write_related_model(const Draft& draft, ConfigText& config) {
  const RelatedData& data = *draft.dataset.related;
  int64_t elements = 0;
  for (const RelatedData::Relation& relation : data.relations) elements += relation.edges.edges();
  const bool samples = data.has_times() || elements > 3'000'000;
  // Through an id, a row hears mostly of rare labels, which takes many rows and little decay.
  const bool is_ledger = std::ranges::count(data.tables, false, &RelatedData::Nodes::is_implied) == 1;

  config.line("model:");
  if (!draft.texts.empty()) config.line("  encoder:");
  for (const std::string& text : draft.texts)
    config.line(fmt::format("    - {{type: mean, input: {}, width: 32, max_length: 64}}", yaml_text(text)));
  config.line("  layers:");
  config.line("    - {type: sage, width: 64, repeat: 2}",
              "each layer follows one more link, with weights for each relation");
  if (samples) config.line("  norm: layer");
  config.line(fmt::format("  dropout: {}", samples ? 0.1 : 0.5));
  if (samples) {
    config.line(fmt::format("sampler: {{type: neighbor, fanout: {}{}}}", is_ledger ? 32 : 10,
                            data.has_times() ? ", pick: latest" : ""),
                "the most rows that a row hears from through each link");
    config.line("batch: {size: 256}", "questions in a step");
  }
  config.line("memory: {budget: auto}", "or a size such as 2GiB; graphfit plan shows what the job needs");
  config.line(fmt::format("optimizer: {{type: adam, lr: {}{}}}", samples ? 0.003 : 0.01,
                          is_ledger ? "" : ", weight_decay: 0.003"));
  const int64_t epochs = std::clamp<int64_t>(1'000'000 / (draft.training_examples + 1), 2, 10);
  config.line(samples ? fmt::format("train: {{epochs: {}, warmup: 0.5, schedule: cosine}}", epochs)
                      : "train: {epochs: 200, patience: 30}",
              "the best epoch is kept");
}

}  // namespace graphfit
