#include "data/related/questions.h"

#include "core/fail.h"
#include "core/tensors.h"
#include "core/text.h"
#include "data/columns/columns.h"
#include "data/related/key_index.h"
#include "data/related/table_columns.h"
#include "graphfit/graph/edit.h"

namespace graphfit {
namespace {

std::string asked_table(const ReadOptions& options) {
  if (options.examples) return table_name(options.examples->table);
  const auto is_in_a_file = [](const auto& entry) {
    return entry.second.key || !entry.second.links.empty() || entry.second.time;
  };
  if (options.tables.size() == 1) return table_name(options.tables.begin()->first);
  if (std::ranges::count_if(options.tables, is_in_a_file) != 1) return "";
  return table_name(std::ranges::find_if(options.tables, is_in_a_file)->first);
}

/// Returns the file's other columns.
Dataset read_questions(RelatedData& data, const TableSource& source, const ReadOptions& options) {
  const ExampleOptions& examples = options.examples.value();
  const std::optional<std::string> spelling = source.find(examples.file);
  if (!spelling) {
    fail("data.examples.file: {} has no {}. Give its name there, or its path. To predict without one, use --at TIME.",
         source.name(), excerpt(examples.file));
  }
  RelatedData::Questions& questions = data.questions;
  const RelatedData::Nodes& table = data.tables[questions.table];
  const KeyIndex index(table, options.repair);
  questions.file = table_name(*spelling);
  TableColumns file(source, *spelling, questions.file, options);
  if (file.rows() == 0) fail("{}: has no questions, but only a header.", file.table().name());
  const Keys ids = file.keys(file.take(examples.id.value_or(table.key_column), "data.examples.id"));
  RelatedData::Link report;
  questions.rows = index.rows_of(ids, report);
  if (examples.time) {
    const size_t column = file.take(*examples.time, "data.examples.time");
    questions.time_column = file.table().header()[column];
    questions.times = file.times(column);
  }
  Dataset columns = file.rest({}, /*is_strict=*/true);
  if (report.blanks + report.unknown == 0) return columns;

  const int64_t first =
      std::ranges::find(elements<const int32_t>(questions.rows), -1) - elements<const int32_t>(questions.rows).begin();
  const std::string fault =
      fmt::format("{}: {} has no row with the key {}", file.table().place(first), table.name, excerpt(ids[first]));
  if (options.repair.unknown_nodes != Repairs::UnknownNodes::drop)
    fail("{}. Correct it, or set data.repair.unknown_nodes to drop.", fault);
  warn(fmt::format("{}. Dropping {}.", fault, counted(report.blanks + report.unknown, "such question")));
  const Tensor kept = questions.rows.ge(0).nonzero().flatten();
  questions.rows = questions.rows.take(kept);
  if (examples.time) questions.times.local = questions.times.utc = questions.times.utc.take(kept);
  columns.graph = select_nodes(columns.graph, kept);
  return columns;
}

}  // namespace

bool asks_own_rows_of(const std::string& table, const ReadOptions& options) {
  return is_among(table, {asked_table(options)}) && (!options.examples || options.examples->file.empty());
}

Dataset with_questions(RelatedData data, const TableSource* source, const ReadOptions& options, Times asked_at) {
  const std::string name = asked_table(options);
  RelatedData::Questions& questions = data.questions = {.table = data.find(name).value_or(-1)};
  if (questions.table < 0 && options.examples)
    fail("data.examples.table: no table of nodes is named {}. {}", excerpt(name), suggest(name, data.names()));
  if (questions.table < 0) return dataset_of_questions(std::move(data), {});

  const RelatedData::Nodes& table = data.tables[questions.table];
  Dataset columns = table.columns;
  if (!asks_own_rows_of(name, options)) {
    columns = read_questions(data, *source, options);
  } else if (asked_at.utc.defined()) {
    questions.time_column = options.examples.value().time.value();
    questions.times = std::move(asked_at);
  } else if (table.has_times() && !table.is_implied) {
    questions.time_column = table.time_column;
    // A time that comes through a link goes by the name that it has there.
    for (const RelatedData::Link& link : data.links) {
      const RelatedData::Nodes& other = data.tables[data.find(link.to).value()];
      if (link.table == table.name && questions.time_column.empty()) questions.time_column = other.time_column;
    }
    if (questions.time_column.empty()) questions.time_column = "time";
    while (columns.find(Level::node, questions.time_column) != nullptr) questions.time_column += '_';
    questions.times = table.times;
  }
  return dataset_of_questions(std::move(data), std::move(columns));
}

Dataset dataset_of_questions(RelatedData data, Dataset columns) {
  const RelatedData::Questions& questions = data.questions;
  if (questions.times.utc.defined() && columns.find(Level::node, questions.time_column) == nullptr) {
    Attributes attributes = columns.graph.attributes();
    attributes.node[questions.time_column] = questions.times.utc.unsqueeze(1);
    columns.graph = columns.graph.with_attributes(std::move(attributes));
    columns.columns.push_back({questions.time_column});
  }
  if (questions.times.utc.defined() && data.has_times())
    check_same_clock(questions.times, columns.name, data.table_clock);
  if (questions.table >= 0) columns.id_column = data.tables[questions.table].key_column;
  columns.related = std::make_shared<RelatedData>(std::move(data));
  return columns;
}

}  // namespace graphfit
