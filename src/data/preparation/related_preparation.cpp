#include "data/preparation/related_preparation.h"

#include "core/fail.h"
#include "core/tensors.h"
#include "core/text.h"
#include "data/preparation/task_rules.h"
#include "io/scratch.h"

namespace graphfit {
namespace {

/// When questions with no time of their own are asked: at the end of history, or just after the last row.
double moment_after(const RelatedData& data, double history_until) {
  if (std::isfinite(history_until)) return history_until;
  double last = -std::numeric_limits<double>::infinity();
  const auto include = [&](const Tensor& times) {
    if (times.defined() && times.numel() > 0)
      last = std::max(last, times.nan_to_num(0, -INFINITY).max().item<double>());
  };
  for (const RelatedData::Nodes& table : data.tables) include(table.times.utc);
  for (const RelatedData::Relation& relation : data.relations) include(relation.edges.times);
  return std::isfinite(last) ? last + 1 : 0;
}

}  // namespace

RelatedPreparation::RelatedPreparation(const Dataset& dataset, const RelatedData::Questions& questions,
                                       const DataOptions& options, const Schema& schema, const Tensor& split,
                                       Attributes added)
    : asked_(std::make_shared<AskedTables>(AskedTables{encode_related(*dataset.related, schema, options, split),
                                                       questions, dataset.related->tables.at(questions.table).keys,
                                                       std::move(added.node)})) {
  EncodedTables& tables = asked_->tables;
  tables.pools.merge(added.pools);
  const int64_t count = dataset.graph.num_nodes();
  const bool has_times = tables.period > 0;
  Tensor& times = asked_->questions.times.utc;
  asked_->questions.times.local.reset();
  if (has_times && !times.defined()) {
    asked_->questions.times = dataset.related->clock();
    times = at::full({count}, moment_after(*dataset.related, tables.history_until), at::kDouble);
  }
  if (has_times || times.defined() || options.samples_neighbors) {
    Attributes attributes{.pools = tables.pools};
    for (size_t i = 0; i < tables.sequences.size(); ++i)
      attributes.node[attribute::sequence(i)] = at::empty({0, 2}, at::kLong);
    data_.graph = Graph().with_attributes(std::move(attributes));
    return;
  }

  nodes_ = (questions.rows.defined() ? questions.rows.to(at::kLong) : at::arange(count)) +
           tables.first_node(questions.table);
  if (std::get<0>(at::_unique(nodes_)).numel() < count)
    fail(
        "data.examples: several questions are about the same row. Name the column that tells them apart in "
        "data.examples.time.");
  const Graph graph = tables.as_one_graph();
  Attributes attributes = graph.attributes();
  for (const auto& [name, values] : std::exchange(asked_->carried, {})) {
    at::DimVector shape(values.sizes());
    shape[0] = graph.num_nodes();
    attributes.node[name] = values.new_zeros(shape).index_copy_(0, nodes_, values);
  }
  data_.graph = graph.with_attributes(std::move(attributes));
  data_.mean_log_degree =
      std::max(at::diff(graph.incoming().offsets).to(at::kDouble).log1p_().mean().item<double>(), 0.1);
}

DataShape RelatedPreparation::shape(const Schema& schema) const {
  DataShape shape = shape_of(data_, schema);
  shape.types = asked_->tables.types;
  shape.relations = std::max<int64_t>(std::ssize(shape.types->relations), 1);
  return shape;
}

std::shared_ptr<const Examples> RelatedPreparation::examples(const Tensor& questions, const Tensor& targets,
                                                             Part part) const {
  if (nodes_.defined()) {
    const auto [nodes, order] = nodes_.take(questions).sort();
    return node_examples(data_.graph, {Level::node, nodes, questions.take(order), targets.index_select(0, order)},
                         [keys = asked_->keys, first = asked_->tables.first_node(asked_->questions.table)](
                             int64_t node) { return keys.name(node - first); });
  }
  auto own = std::make_shared<QuestionExamples>(asked_, Labelled{Level::node, questions, questions, targets}, part);
  if (const Tensor& times = asked_->questions.times.utc; times.defined()) {
    for (const int64_t question : elements<const int64_t>(questions)) {
      if (std::isfinite(times.const_data_ptr<double>()[question])) continue;
      fail("the question about {} in row {}, counted from 1, has no time. Fill it in, or remove the row.",
           excerpt(asked_->keys.name(asked_->questions.row(question))), question + 1);
    }
  }
  return own;
}

void check_related(const Dataset& dataset, const DataOptions& options, const Schema& schema, bool fits) {
  const RelatedData* data = dataset.related.get();
  if (data == nullptr && options.asks_about_links) return;  // that task makes its own tables
  if (!fits && (data != nullptr) != (schema.related != nullptr))
    fail("{}: the model was trained on {}. Give it data of that kind.", dataset.name,
         data == nullptr ? "related tables" : "one graph, and not on related tables");
  for (const auto& [key, is_set] : {std::pair("history_until", options.history_until.has_value()),
                                    {"label_delay", options.label_delay.has_value()}}) {
    if (is_set && (data == nullptr || !data->has_times()))
      fail("data.{}: needs data.tables with a time, or data.edges.time. Add that, or remove it.", key);
  }
  if (data == nullptr && options.examples) fail("data.examples: is for data.tables. graphfit init writes those.");
  if (data == nullptr) return;
  if (const std::string delay = options.label_delay.value_or("0");
      parse_duration(delay) > 0 && parse_real(delay).has_value() == data->clock().is_calendar) {
    fail("data.label_delay: {}",
         parse_real(delay) ? fmt::format("needs a unit, since the times are dates. Write it like {} days.", delay)
                           : "takes no unit, since the times are plain numbers. Write it as one of those.");
  }
  if (schema.task->level() != Level::node || schema.task->kind() == TargetKind::none ||
      rules_of(schema.task).reads_series())
    fail("task: {} does not go with related tables or edges with times, whose examples are rows. Use a task on nodes.",
         schema.task.name());
  if (data->questions.table < 0) {
    fail(
        "data.examples: has to say what is asked, as in {{table: NAME}}, or with a file of questions, {{table: NAME, "
        "file: FILE, "
        "id: COLUMN, time: COLUMN}}. The tables are {}.",
        fmt::join(data->names(), ", "));
  }
  if (fits && data->has_times() && !has_timed_questions(dataset) && !options.history_until) {
    warn(
        "the questions have no time, so each sees every row, even those from after its label. Set data.examples.time "
        "or data.history_until.");
  }
  if (fits && !data->has_times() && has_timed_questions(dataset)) {
    warn(
        "the questions have a time and no table has one, so each sees every row, even those from after its label. "
        "Give each table of events its time, in data.tables.NAME.time.");
  }
}

Unlabelled unlabelled_questions(const Dataset& dataset, const DataOptions& options, Schema schema,
                                const UnlabelledOptions& wanted, const Tensor& split, Part part) {
  check_related(dataset, options, schema, /*fits=*/false);
  const RelatedData& data = *dataset.related;
  RelatedData::Questions questions = data.questions;
  Tensor is_wanted =
      split.defined() ? split.eq(static_cast<int>(part)) : at::ones({dataset.graph.num_nodes()}, at::kBool);
  if (wanted.at) {
    if (!data.has_times()) fail("--at: these tables have no times. Leave it out.");
    const std::optional<Moment> moment = data.clock().parse_option(*wanted.at);
    if (!moment) fail("--at: {} is no time. Write it like 2024-05-01.", excerpt(*wanted.at));
    const RelatedData::Nodes& table = data.tables[questions.table];
    if (table.has_times())
      is_wanted &= (questions.rows.defined() ? table.times.utc.index_select(0, questions.rows) : table.times.utc)
                       .lt(moment->utc);
    if (!schema.related->asks_at_own_times) {
      questions.times = data.clock();
      questions.times.utc = at::full(is_wanted.sizes(), moment->utc, at::kDouble);
    }
  }
  const Tensor rows = is_wanted.nonzero().flatten();
  if (rows.numel() == 0)
    fail("{}: has no row to predict for{}.", dataset.name, wanted.at ? " from before " + *wanted.at : "");

  const RelatedPreparation prepared(dataset, questions, options, schema, split, {});
  const auto outside_budget = [&](const Tensor& list) {
    return empty_outside_budget(list.sizes(), at::kLong).copy_(list);
  };
  Unlabelled result{{.shape = prepared.shape(schema), .graph = prepared.data().graph}, Level::node, rows};
  result.data.train = result.data.val = result.data.test = prepared.examples(
      outside_budget(rows), outside_budget(at::arange(rows.numel())), split.defined() ? part : test_part);
  result.data.schema = std::move(schema);
  result.times = questions.times;
  return result;
}

}  // namespace graphfit
