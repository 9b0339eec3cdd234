#include "data/related/related_schema.h"

#include <ranges>

#include "core/fail.h"
#include "core/statistics.h"
#include "core/tensors.h"
#include "core/text.h"
#include "data/columns/categories.h"
#include "data/columns/columns.h"
#include "data/columns/sparse_columns.h"
#include "data/encoding/calendar.h"
#include "data/encoding/encoding.h"
#include "data/encoding/numbers.h"
#include "data/related/table_columns.h"
#include "data/sequences/sequence_columns.h"
#include "data/splits/split.h"
#include "graph/storage.h"

namespace graphfit {
namespace {

/// Those that the training rows have.
std::vector<std::string> categories_in(const Categories& all, const Tensor& is_training) {
  const auto uses =
      to_vector<int64_t>(at::bincount(all.codes.masked_select(is_training) + 1, {}, std::ssize(all.names) + 1));
  std::vector<std::string> used;
  for (size_t i = 0; i < all.names.size(); ++i) {
    if (uses[i + 1] > 0) used.push_back(all.names[i]);
  }
  return used;
}

void fit_scale(Schema::Feature& feature, const Tensor& values, const Tensor& is_training, bool must_tame) {
  constexpr int64_t enough_for_a_shape = 100'000;
  const Tensor known = values.index({is_training});
  const Tensor some = known.slice(0, 0, INT64_MAX, known.size(0) / enough_for_a_shape + 1);
  if (must_tame || is_skewed(some)) feature.unit = unit_of(some);
  for (const ColumnStatistics& component : column_statistics(tamed(known, feature.unit), {})) {
    const auto [mean, deviation] = component.shift_and_scale(/*to_range=*/false);
    feature.means.push_back(mean);
    feature.deviations.push_back(deviation);
  }
  feature.flags_blanks = known.isnan().any().item<bool>();
}

class RelatedFitter {
 public:
  RelatedFitter(Schema& schema, const Dataset& dataset, const DataOptions& options, const Tensor& split)
      : schema_(schema),
        questions_(dataset),
        data_(*dataset.related),
        options_(options),
        trains_(split.eq(static_cast<int>(train_part))) {
    if (has_timed_questions(dataset) && trains_.any().item<bool>())
      end_ = std::min(end_, data_.questions.times.utc.masked_select(trains_).max().item<double>());
  }

  void fit() {
    for (const SequenceOptions& sequence : options_.sequences) fit_encoder(sequence);
    check_names();
    warn_of_unseen_relations();
    auto related = std::make_shared<RelatedSchema>();
    for (int32_t table = 0; table < std::ssize(data_.tables); ++table) related->tables.push_back(fit_table(table));
    for (const RelatedData::Relation& relation : data_.relations) related->relations.push_back(relation.name);
    related->period = period();
    related->has_dates = data_.clock().is_calendar;
    const RelatedData::Nodes& asked = data_.tables[data_.questions.table];
    related->asks_at_own_times =
        asked.has_times() && asked.times.utc.is_same(data_.questions.times.utc) && !data_.questions.rows.defined();
    schema_.related = std::move(related);
    if (unread_.empty()) return;
    warn(
        fmt::format("nothing reads {}. If that is meant, list the features of each table. A text needs model.encoder: "
                    "{{type: gru, input: {}}}, or data.types may make it categorical or time.",
                    fmt::join(unread_, ", "), unread_[0]));
  }

 private:
  /// bool [rows] Those that a training question could see, or is.
  Tensor training_rows_of(int32_t table) const {
    const RelatedData::Nodes& nodes = data_.tables[table];
    Tensor rows = nodes.has_times() ? nodes.times.utc.lt(end_) : at::ones({nodes.rows()}, at::kBool);
    if (table == data_.questions.table && !data_.questions.rows.defined()) rows |= trains_;
    return rows;
  }

  double period() const {
    double first = INFINITY;
    double last = std::isfinite(end_) ? end_ : -std::numeric_limits<double>::infinity();
    const auto include = [&](const Tensor& times) {
      for (const double time : times.defined() ? elements<const double>(times) : std::span<const double>()) {
        if (time < end_) std::tie(first, last) = std::pair(std::min(first, time), std::max(last, time));
      }
    };
    for (const RelatedData::Nodes& table : data_.tables) include(table.times.utc);
    for (const RelatedData::Relation& relation : data_.relations) include(relation.edges.times);
    if (!data_.has_times()) return 0;
    return last > first ? last - first : 1;
  }

  RelatedTable options_of(const RelatedData::Nodes& table) const {
    for (const auto& [name, own] : options_.tables) {
      if (is_among(table_name(name), {table.name})) return own;
    }
    return {};
  }

  /// A misspelt exclusion would let a leak in.
  void check_names() const {
    std::vector<std::string> known = column_names(questions_);
    for (const RelatedData::Nodes& table : data_.tables) {
      std::vector<std::string> read = column_names(table.columns);
      if (!table.time_column.empty()) read.push_back(table.time_column);
      const std::vector<std::string>& all = table.header.empty() ? read : table.header;
      for (const std::string& name : options_of(table).features.value_or(std::vector<std::string>())) {
        if (is_among(name, read)) continue;
        fail("data.tables.{}.features: the table has no column {}{}", table.name, excerpt(name),
             is_among(name, all) ? " beside its key and links, or was converted without it."
                                 : ". " + suggest(name, all));
      }
      for (const std::string& name : all) known.insert(known.end(), {name, table.name + '.' + name});
    }
    for (const auto& [name, table] : options_.tables) {
      if (table.time) known.insert(known.end(), {table.time->column, table_name(name) + '.' + table.time->column});
    }
    for (const RelatedData::Link& link : data_.links)
      known.insert(known.end(), {link.column, link.table + '.' + link.column});
    for (const std::string& name : column_names(questions_)) known.push_back(data_.questions.file + '.' + name);
    known.insert(known.end(), {"*", options_.examples.value_or(ExampleOptions()).id.value_or("*")});
    const auto names_of = [&](const auto& mapping) {
      const auto names = std::views::keys(mapping);
      return options_.tables.empty() ? std::vector<std::string>() : std::vector(names.begin(), names.end());
    };
    for (const auto& [key, names] : {std::pair("exclude", options_.exclude),
                                     {"skewed", options_.skewed},
                                     {"types", names_of(options_.types)},
                                     {"missing", names_of(options_.missing)},
                                     {"features", options_.features.value_or(std::vector<std::string>())}}) {
      for (const std::string& name : names) {
        if (!is_among(name, known))
          fail("data.{}: no table has the column {}. {}", key, excerpt(name), suggest(name, known));
      }
    }
  }

  /// Such as an order's items, which have its time.
  void warn_of_unseen_relations() const {
    const RelatedData::Questions& questions = data_.questions;
    if (!questions.times.utc.defined()) return;
    const Tensor training = trains_.nonzero().flatten();
    for (const auto& [name, source, target, edges] : data_.relations) {
      const Tensor& times = data_.tables[source].times.utc;
      if (target != questions.table || (!edges.times.defined() && !times.defined())) continue;
      int64_t linked = 0;
      const auto sees_one = [&, &own = edges](int64_t question) {
        const int64_t row = questions.row(question);
        const int64_t first = own.offsets.defined() ? index_at(own.offsets, row) : row;
        if (own.offsets.defined() ? index_at(own.offsets, row + 1) == first : index_at(own.sources, row) < 0)
          return false;
        ++linked;
        const double earliest = own.times.defined() ? own.times.const_data_ptr<double>()[first]
                                                    : times.const_data_ptr<double>()[index_at(own.sources, first)];
        return earliest < std::min(questions.times.utc.const_data_ptr<double>()[question], end_);
      };
      if (std::ranges::any_of(elements<const int64_t>(training), sees_one) || linked == 0) continue;
      warn(fmt::format(
          "no training question sees a row through {}, since none is from strictly before its time{}. To use them, "
          "ask later, in data.examples.time.",
          name, options_.history_until ? " and data.history_until" : ""));
    }
  }

  const Schema::Feature* target_named(int32_t table, const std::string& column) const {
    if (table != data_.questions.table && !holds_questions(data_, table)) return nullptr;
    const auto found =
        std::ranges::find_if(targets_, [&](const Schema::Feature& own) { return is_named(own.column, column); });
    return found == targets_.end() ? nullptr : &*found;
  }

  void fit_encoder(SequenceOptions options) {
    if (options.input.empty()) fail("model.encoder: needs the key \"input\", with a column such as TABLE.COLUMN.");
    const int32_t table = find_table_column(data_, options.input[0], "model.encoder").first;
    for (std::string& name : options.input) {
      const auto [own, column] = find_table_column(data_, name, "model.encoder");
      if (own != table) fail("model.encoder: reads columns of two tables. Give each an encoder.");
      if (target_named(table, column) != nullptr)
        fail("model.encoder: \"{}\" is the target, so it cannot be an input.", name);
      name = column;
    }
    Schema::Sequence& sequence = schema_.sequences.emplace_back(fit_sequence(
        data_.tables[table].columns, Level::node, options, training_rows_of(table), options_.scaling, "model.encoder"));
    for (std::string& column : sequence.columns) encoded_.push_back(column.insert(0, data_.tables[table].name + '.'));
  }

  /// Nothing if a model cannot read it as it is.
  std::optional<Schema::Feature> fit_feature(const RelatedData::Nodes& table, const Column& column,
                                             const Tensor& is_training, bool is_listed) const {
    constexpr size_t most_unasked_ids = 1000;
    const Dataset& columns = table.columns;
    DataOptions own{.types = entries_of_table(options_.types, table.name), .dates = options_.dates};
    Schema::Feature feature{{column.name, Level::node, type_of(column, own)}};
    if (holds_sequences(feature.column.type)) return std::nullopt;
    if (column.type == ColumnType::numeric && width_of(columns, column) > 1) {
      feature.means.resize(width_of(columns, column));
      return feature;
    }
    const bool is_typed =
        std::ranges::any_of(own.types, [&](const auto& given) { return is_named(column, given.first); });
    const bool are_ids = !is_typed && column.type == ColumnType::numeric && is_named_like_an_id(column.name) &&
                         holds_whole_numbers(columns.values(column));
    if (are_ids || feature.column.type == ColumnType::categorical) {
      feature.column.type = ColumnType::categorical;
      feature.column.categories = categories_in(categorize(columns, column), is_training);
      if (are_ids && !is_listed && feature.column.categories.size() > most_unasked_ids) return std::nullopt;
    } else if (feature.column.type == ColumnType::time) {
      fit_calendar(feature, columns, own, is_training);
    } else {
      fit_scale(feature, numbers_of(columns, column), is_training,
                is_among(column.name, names_in_table(options_.skewed, table.name)));
    }
    return feature;
  }

  void add_label(RelatedSchema::Inputs& inputs, int32_t table, const Column& column,
                 const Schema::Feature& target) const {
    const RelatedData::Nodes& nodes = data_.tables[table];
    // Without a time, nothing tells that a label was known before a question.
    if (!nodes.has_times() || !data_.questions.times.utc.defined() || !holds_questions(data_, table)) return;
    if (!data_.questions.file.empty() && !is_among(nodes.time_column, {data_.questions.time_column})) {
      fail(
          "data.tables.{}.time: must be {}, as in data.examples, or else questions would see their own labels. Or "
          "leave {} out of its features.",
          nodes.name, data_.questions.time_column, column.name);
    }
    if (!target.column.categories.empty()) {
      inputs.labels.push_back({{column.name, Level::node, ColumnType::categorical, target.column.categories}});
    } else if (column.type == ColumnType::numeric) {
      fit_scale(inputs.labels.emplace_back(Column{column.name}), nodes.columns.values(column),
                nodes.rows() == trains_.numel() ? trains_ : training_rows_of(table), false);
    }
  }

  RelatedSchema::Inputs fit_table(int32_t table) {
    const RelatedData::Nodes& nodes = data_.tables[table];
    const RelatedTable options = options_of(nodes);
    std::optional<std::vector<std::string>> listed = options.features;
    if (!listed && options_.features) listed = names_in_table(*options_.features, nodes.name);
    const auto is_wanted = [&](const std::string& column) {
      return (!listed || is_among(column, *listed)) && !is_among(column, names_in_table(options_.exclude, nodes.name));
    };
    const Tensor is_training = training_rows_of(table);

    RelatedSchema::Inputs inputs{nodes.name};
    for (const Column& column : nodes.columns.columns) {
      const std::string name = nodes.name + '.' + column.name;
      if (const Schema::Feature* target = target_named(table, column.name)) {
        if (is_wanted(column.name)) add_label(inputs, table, column, *target);
        continue;
      }
      const bool is_about_examples =
          is_named(column, "split") || (table == data_.questions.table && is_among(column.name, options_.columns));
      if (!is_wanted(column.name) || is_among(name, encoded_) || (is_about_examples && !listed)) continue;
      if (auto feature = fit_feature(nodes, column, is_training, listed.has_value())) {
        inputs.features.push_back(std::move(*feature));
      } else if (listed) {
        fail(
            "data.tables.{}.features: \"{}\" holds {}, which model.encoder reads. Or set its type in data.types, as "
            "{}: categorical.",
            nodes.name, column.name, name_of(column.type), name);
      } else {
        unread_.push_back(name);
      }
    }
    if (!nodes.time_column.empty() && is_wanted(nodes.time_column))
      fit_calendar(inputs.calendar.emplace_back(Column{nodes.time_column, Level::node, ColumnType::time}),
                   nodes.times.local, is_training);

    const bool is_encoded = names_in_table(encoded_, nodes.name) != encoded_;
    const bool has_nothing = inputs.features.empty() && !is_encoded && (nodes.is_implied || !nodes.has_times());
    if (options.vectors.value_or(false) && !nodes.keys.are_given())
      fail("data.tables.{}.vectors: are learnt by key, so the table needs the key \"key\".", nodes.name);
    for (int64_t row = 0; options.vectors.value_or(has_nothing) && row < nodes.keys.size(); ++row) {
      if (is_training.const_data_ptr<bool>()[row]) inputs.keys.emplace_back(nodes.keys[row]);
    }
    std::ranges::sort(inputs.keys);
    return inputs;
  }

  Schema& schema_;
  const Dataset& questions_;
  const RelatedData& data_;
  const DataOptions& options_;
  Tensor trains_;  // bool [questions]
  std::vector<Schema::Feature> targets_ = all_targets(schema_);
  double end_ = end_of_history(data_, options_);  // of the training period
  std::vector<std::string> encoded_;
  std::vector<std::string> unread_;
};

}  // namespace

void fit_related(Schema& schema, const Dataset& dataset, const DataOptions& options, const Tensor& split) {
  RelatedFitter(schema, dataset, options, split).fit();
}

double end_of_history(const RelatedData& data, const DataOptions& options) {
  if (!options.history_until) return INFINITY;
  const std::optional<Moment> end = data.clock().parse_option(*options.history_until);
  if (!end) fail("data.history_until: {} is no time. Write it like 2024-05-01.", excerpt(*options.history_until));
  return end->utc;
}

std::pair<int32_t, std::string> find_table_column(const RelatedData& data, const std::string& name,
                                                  std::string_view key) {
  std::vector<std::pair<int32_t, std::string>> found;
  std::vector<std::string> names;
  for (int32_t table = 0; table < std::ssize(data.tables); ++table) {
    const RelatedData::Nodes& nodes = data.tables[table];
    if (const Column* column = nodes.columns.find(Level::node, names_in_table({name}, nodes.name)[0]))
      found.emplace_back(table, column->name);
    for (const Column& column : nodes.columns.columns) names.push_back(nodes.name + '.' + column.name);
  }
  if (found.empty()) fail("{}: no table has the column {}. {}", key, excerpt(name), suggest(name, names));
  if (found.size() > 1)
    fail("{}: several tables have the column \"{}\". Name one, as in {}.{}.", key, name,
         data.tables[found[0].first].name, name);
  return found[0];
}

bool holds_questions(const RelatedData& data, int32_t table) {
  return data.questions.file.empty() ? table == data.questions.table
                                     : is_among(data.tables[table].name, {data.questions.file});
}

}  // namespace graphfit
