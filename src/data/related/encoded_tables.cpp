#include "data/related/encoded_tables.h"

#include "core/fail.h"
#include "core/tensors.h"
#include "core/text.h"
#include "data/columns/categories.h"
#include "data/columns/columns.h"
#include "data/columns/sparse_columns.h"
#include "data/columns/text_index.h"
#include "data/encoding/calendar.h"
#include "data/encoding/numbers.h"
#include "data/sequences/sequence_columns.h"
#include "io/scratch.h"

namespace graphfit {
namespace {

bool is_a_matrix(const Schema::Feature& feature) {
  return feature.column.type == ColumnType::numeric && feature.deviations.empty();
}

/// Gathers one table's columns, and then lays them side by side.
class TableEncoder {
 public:
  TableEncoder(const RelatedData::Nodes& table, const RelatedSchema::Inputs& inputs, bool is_mapped)
      : table_(table), columns_(table.columns), is_mapped_(is_mapped), type_{inputs.table} {
    for (const Schema::Feature& feature : inputs.features) add_feature(feature);
    for (const Schema::Feature& calendar : inputs.calendar)
      numbers_.push_back(encode_calendar(table.times.local, calendar));
    if (!inputs.keys.empty()) add_keys(inputs.keys);
    for (const Schema::Feature& label : inputs.labels) add_label(label);
  }

  GraphTypes::NodeType store(int64_t type, TensorMap& pools) && {
    type_.numbers = (pools[table_pool::numbers(type)] = side_by_side(numbers_, at::kFloat)).size(1);
    pools[table_pool::categories(type)] = side_by_side(codes_, at::kInt);
    if (matrices_.empty()) return std::move(type_);

    // Below this share of entries, a sparse product is the faster.
    constexpr double sparse_share = 0.1;
    const auto is_thin = [&](int64_t entries) {
      return static_cast<double>(entries) < sparse_share * static_cast<double>(table_.rows() * type_.matrix);
    };
    std::optional<SparseRows> sparse =
        matrices_.size() == 1 ? SparseRows::of(columns_.graph, matrices_[0]->name) : std::nullopt;
    if (!sparse || !is_thin(sparse->values.numel())) {
      std::vector<Tensor> pieces;
      for (const Column* column : matrices_) {
        const Tensor values = checked_floats(columns_, *column, columns_.values(*column), width_of(columns_, *column));
        pieces.push_back(column->means.empty() ? values.nan_to_num() : values);
      }
      const Tensor dense = pieces.size() == 1 ? pieces[0] : side_by_side(pieces, at::kFloat);
      if (is_mapped_ || !is_thin(dense.count_nonzero().item<int64_t>())) {
        pools[table_pool::matrix(type)] = dense;
        return std::move(type_);
      }
      sparse = SparseRows::of_dense(dense);
    }
    pools[table_pool::spans(type)] = sparse->spans;
    pools[table_pool::columns(type)] = sparse->columns;
    pools[table_pool::values(type)] = sparse->values;
    return std::move(type_);
  }

 private:
  /// Tables that were not loaded do not come into memory now.
  Tensor side_by_side(std::vector<Tensor>& pieces, at::ScalarType dtype) const {
    int64_t width = 0;
    for (const Tensor& piece : pieces) width += piece.size(1);
    Tensor all =
        is_mapped_ ? empty_outside_budget({table_.rows(), width}, dtype) : at::empty({table_.rows(), width}, dtype);
    if (!pieces.empty()) at::cat_out(all, std::exchange(pieces, {}), 1);
    return all;
  }

  void add_codes(const Tensor& codes, size_t categories) {
    codes_.push_back(codes.unsqueeze(1));
    type_.categories.push_back(static_cast<int64_t>(categories));
  }

  /// [rows, width] Standard scores, with NaN for a blank. Later rows may lie far outside what training saw.
  Tensor scores(const Column& column, const Schema::Feature& feature) const {
    constexpr double most_deviations = 6;
    const Tensor values = numbers_of(columns_, column);
    checked_floats(columns_, column, values, std::ssize(feature.means));
    return ((tamed(values, feature.unit) - to_tensor(feature.means)) / to_tensor(feature.deviations))
        .clamp_(-most_deviations, most_deviations)
        .to(at::kFloat);
  }

  void add_feature(const Schema::Feature& feature) {
    const Column& column = require_column(columns_, feature.column);
    if (feature.column.type == ColumnType::categorical) {
      add_codes(recode(categorize(columns_, column), feature.column.categories), feature.column.categories.size());
    } else if (feature.column.type == ColumnType::time) {
      numbers_.push_back(encode_calendar(columns_, feature));
    } else if (is_a_matrix(feature)) {
      if (column.type != ColumnType::numeric || width_of(columns_, column) != std::ssize(feature.means))
        fail("{}: column \"{}\" needs {} numbers a row, as in training.", columns_.name, column.name,
             feature.means.size());
      matrices_.push_back(&column);
      type_.matrix += std::ssize(feature.means);
    } else {
      const Tensor values = scores(column, feature);
      if (feature.flags_blanks) numbers_.push_back(values.isnan().to(at::kFloat));
      numbers_.push_back(values.nan_to_num_());
    }
  }

  void add_keys(const std::vector<std::string>& known) {
    TextIndex index;
    for (int64_t number = 0; const std::string& key : known) index.add(key, number++);
    const Tensor codes = at::full({table_.rows()}, -1, at::kInt);
    for (int64_t row = 0; row < table_.keys.size(); ++row)
      codes.data_ptr<int32_t>()[row] = static_cast<int32_t>(index.find(table_.keys[row]));
    add_codes(codes, known.size());
  }

  /// A blank is all zeros, as a label that is hidden is.
  void add_label(const Schema::Feature& label) {
    const Column* column = columns_.find(Level::node, label.column.name);
    if (column == nullptr) {
      warn(fmt::format("{}: has no column \"{}\". The model reads it in earlier rows, and does worse without.",
                       columns_.name, label.column.name));
    }
    if (label.column.type == ColumnType::categorical) {
      add_codes(column == nullptr ? at::full({table_.rows()}, -1, at::kInt)
                                  : recode(categorize(columns_, *column), label.column.categories),
                label.column.categories.size());
      ++type_.label_categories;
      return;
    }
    const Tensor values = column == nullptr ? at::full({table_.rows(), std::ssize(label.means)}, NAN, at::kFloat)
                                            : scores(*column, label);
    numbers_.push_back((~values.isnan().all(1, /*keepdim=*/true)).to(at::kFloat));
    numbers_.push_back(values.nan_to_num_());
    type_.label_numbers += 1 + values.size(1);
  }

  const RelatedData::Nodes& table_;
  const Dataset& columns_;
  bool is_mapped_;
  GraphTypes::NodeType type_;
  std::vector<Tensor> numbers_;
  std::vector<Tensor> codes_;
  std::vector<const Column*> matrices_;
};

void check_same_tables(const RelatedData& data, const RelatedSchema& schema) {
  std::vector<std::string> now = data.names();
  std::vector<std::string> before;
  before.reserve(schema.tables.size() + schema.relations.size());
  for (const RelatedData::Relation& relation : data.relations) now.push_back(relation.name);
  for (const RelatedSchema::Inputs& inputs : schema.tables) before.push_back(inputs.table);
  before.insert(before.end(), schema.relations.begin(), schema.relations.end());
  if (now != before || data.has_times() != (schema.period > 0)) {
    fail("the model was trained on the tables and relations {}, {} times, but this data has {}. Give it the same.",
         fmt::join(before, ", "), schema.period > 0 ? "with" : "without", fmt::join(now, ", "));
  }
  if (data.has_times() && data.clock().is_calendar != schema.has_dates) {
    fail("the model was trained on times that are {}, but this data's are not. Write them in the same way.",
         schema.has_dates ? "dates" : "plain numbers");
  }
}

bool removes_edges(const DataOptions& options) {
  for (const Recipe<Transform>& transform : options.transforms) {
    if (!is_among(transform.name(), {"remove_edges", "scale"}))
      fail("data.transforms: {} is for one graph, and does not go with related tables. Remove it.", transform.name());
  }
  return std::ranges::count(options.transforms, "remove_edges", &Recipe<Transform>::name) > 0;
}

}  // namespace

EncodedTables encode_related(const RelatedData& data, const Schema& schema, const DataOptions& options,
                             const Tensor& split) {
  const RelatedSchema& related = *schema.related;
  check_same_tables(data, related);
  EncodedTables encoded{.history_until = end_of_history(data, options),
                        .label_delay = parse_duration(options.label_delay.value_or("0")).value_or(0),
                        .period = related.period};
  GraphTypes types{.asked = data.questions.table, .has_ages = related.period > 0};
  for (int32_t table = 0; table < std::ssize(data.tables); ++table) {
    const RelatedData::Nodes& nodes = data.tables[table];
    types.nodes.push_back(TableEncoder(nodes, related.tables[table], data.is_mapped).store(table, encoded.pools));
    const bool has_parts = split.defined() && holds_questions(data, table) && nodes.rows() == split.numel();
    Tensor labelled_at = related.tables[table].labels.empty() ? Tensor() : nodes.times.utc;
    if (const Tensor& asked_at = data.questions.times.utc;
        labelled_at.defined() && asked_at.defined() && table == data.questions.table && data.questions.file.empty() &&
        !asked_at.is_same(labelled_at))
      labelled_at = at::maximum(labelled_at, asked_at);
    encoded.tables.push_back({nodes.rows(), nodes.times.utc, labelled_at, has_parts ? split : Tensor()});
  }
  const bool has_no_edges = removes_edges(options);
  for (const auto& [name, source, target, edges] : data.relations) {
    types.relations.push_back({name, source, target});
    encoded.relations.push_back(
        has_no_edges ? Adjacency{.sources = at::full({data.tables[target].rows()}, -1, at::kInt)} : edges);
  }
  for (Schema::Sequence sequence : schema.sequences) {
    const int32_t table = find_table_column(data, sequence.columns.at(0), "model.encoder").first;
    for (std::string& column : sequence.columns) column = find_table_column(data, column, "model.encoder").second;
    const EncodedSequences own = encode_sequence(data.tables[table].columns, Level::node, sequence);
    encoded.pools[attribute::sequence(encoded.sequences.size())] = own.pool;
    encoded.sequences.push_back({table, own.spans.contiguous()});
    encoded.cut_tokens += own.cut_tokens;
  }
  encoded.types = std::make_shared<GraphTypes>(std::move(types));
  return encoded;
}

int64_t EncodedTables::first_node(int32_t table) const {
  int64_t first = 0;
  for (const Nodes& earlier : std::span(tables).first(table)) first += earlier.rows;
  return first;
}

Graph EncodedTables::as_one_graph() const {
  const int64_t nodes = first_node(static_cast<int32_t>(tables.size()));
  std::vector<Tensor> node_types;
  std::vector<Tensor> rows;
  for (int32_t table = 0; table < std::ssize(tables); ++table) {
    node_types.push_back(at::full({tables[table].rows}, table, at::kInt));
    rows.push_back(at::arange(tables[table].rows, at::kInt));
  }
  std::vector<Tensor> edges{at::empty({3, 0}, at::kLong)};  // sources, targets and relations
  for (size_t relation = 0; relation < relations.size(); ++relation) {
    const Adjacency& own = relations[relation];
    const Tensor targets = own.offsets.defined() ? at::repeat_interleave(at::diff(own.offsets).to(at::kLong))
                                                 : own.sources.ge(0).nonzero().flatten();
    const Tensor sources = (own.offsets.defined() ? own.sources : own.sources.take(targets)).to(at::kLong);
    edges.push_back(at::stack({sources + first_node(types->relations[relation].source),
                               targets + first_node(types->relations[relation].target),
                               at::full_like(sources, static_cast<int64_t>(relation))}));
  }
  const Tensor all = at::cat(std::exchange(edges, {}), 1);
  Attributes attributes{.node = {{attribute::node_type, at::cat(node_types)}, {attribute::table_row, at::cat(rows)}},
                        .edge = {{attribute::type, all[2].to(at::kInt)}},
                        .pools = pools};
  for (size_t i = 0; i < sequences.size(); ++i) {
    const int64_t first = first_node(sequences[i].table);
    attributes.node[attribute::sequence(i)] =
        at::constant_pad_nd(sequences[i].spans, {0, 0, first, nodes - first - sequences[i].spans.size(0)});
  }
  return Graph::from_edges(all[0], all[1], nodes, std::move(attributes));
}

}  // namespace graphfit
