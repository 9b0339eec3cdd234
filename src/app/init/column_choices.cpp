#include "app/init/draft.h"

#include "app/init/label_statistics.h"
#include "core/fail.h"
#include "core/tensors.h"
#include "core/text.h"
#include "data/columns/categories.h"
#include "data/columns/columns.h"
#include "data/columns/sides.h"
#include "data/columns/sparse_columns.h"
#include "data/encoding/numbers.h"

namespace graphfit {
namespace {

bool are_equally_long(const Column& lists) {
  const auto length = [](const std::string& list) {
    return std::ranges::count(list, list.find(',') != std::string::npos ? ',' : ' ');
  };
  return std::ranges::all_of(lists.categories,
                             [&](const std::string& list) { return length(list) == length(lists.categories[0]); });
}

class ColumnChoices {
 public:
  explicit ColumnChoices(Draft& draft) : draft_(draft) {}

  void choose() {
    if (draft_.is_over_time()) return choose_for_series();
    for (const Column& column : dataset_.columns) {
      const bool is_target = draft_.guess.target != nullptr && is_named(column, draft_.guess.target->name);
      if (!is_target && !is_named(column, "split") && column.name != side_column) consider(column);
    }
    for (const Column* text : texts_) {
      if (text != draft_.sequence) leave_out(*text, "is a further text, which a second encoder could read");
    }
    std::erase_if(left_out_, [&](const auto& entry) { return is_among(entry.first, features_); });
    for (const auto& [name, reason] : left_out_) {
      data_.exclude.push_back(name);
      draft_.explain("exclude", fmt::format("{} {}", name, reason));
    }
    choose_inputs();
  }

 private:
  void choose_for_series() {
    data_.window = std::clamp<int64_t>(draft_.guess.steps / 8, 1, 12);
    data_.forecast = Forecast::change;
    draft_.explain("window", "the steps that the model reads");
    draft_.explain("horizon", "and the steps after them that it predicts");
    draft_.explain("forecast", "it learns what to add to the last value");
    if (std::ranges::any_of(dataset_.columns, [&](const Column& column) { return has_stray_zeros(column); }) &&
        data_.missing.empty())
      warn(R"(some values are 0, far below all the others. If they mark gaps, add data.missing: {"*": [0]}.)");
    add_reverse_edges();
  }

  bool has_stray_zeros(const Column& column) const {
    if (column.type != ColumnType::numeric || column.level != Level::node) return false;
    const Tensor values = dataset_.values(column);
    const Tensor others = values.masked_select(values.isfinite() & values.ne(0));
    return others.numel() > 20 && values.eq(0).any().item<bool>() &&
           (others.min() > others.max() - others.min()).item<bool>();
  }

  void leave_out(const Column& column, const std::string& reason) { left_out_.emplace(column.name, reason); }

  void set_type(const Column& column, ColumnType type, const std::string& reason) {
    if (data_.types.try_emplace(column.name, type).second) draft_.explain("types", column.name + " " + reason);
  }

  /// Empty if the model that `init` writes can read it.
  std::string why_unusable(const Column& column) const {
    if (is_sparse(dataset_, column)) return "";
    const Tensor values = dataset_.values(column);
    if (column.type != ColumnType::numeric && column.categories.empty()) return "is blank";
    const bool is_name = column.type != ColumnType::numeric &&
                         (is_named(column, "label") || is_named(column, "name")) && !draft_.is_table();
    if ((is_name || is_named_like_an_id(column.name)) && differs_in_each_row(dataset_, column))
      return "only names each row";
    if (data_.split && is_named(column, data_.split->group.value_or("")))
      return "would only tell the model who a row is about";
    if (column.type != ColumnType::numeric && column.categories.size() == 1 && values.ge(0).all().item<bool>())
      return "has one value";
    if (is_named(column, "label")) return "may be another target";
    if (column.level == Level::graph && draft_.level() != Level::graph) return "is a column of graphs";
    if (column.level != Level::edge) return "";
    if (is_weight(column))
      return values.gt(0).all().item<bool>() && !dataset_.is_collection ? "" : "would need other layers";
    const bool reads_edges = dataset_.is_collection || (draft_.level() == Level::edge && !draft_.predicts_links());
    return reads_edges && !is_named(column, "type") ? "" : "is an edge column that these layers do not read";
  }

  static bool is_weight(const Column& column) {
    return column.level == Level::edge && is_named(column, "weight") && column.type == ColumnType::numeric;
  }

  ColumnType type_for(const Column& column) {
    if (is_sparse(dataset_, column)) return column.type;
    const int64_t rows = dataset_.graph.count(column.level);
    const bool has_whole_numbers = column.type == ColumnType::numeric && holds_whole_numbers(dataset_.values(column));
    const bool are_codes =
        column.type == ColumnType::text && mean_words(column) < 1.1 && 3 * std::ssize(column.categories) < rows;
    if (is_named_like_an_id(column.name)
            ? has_whole_numbers || column.type == ColumnType::text
            : are_codes || (has_whole_numbers && name_has(column, {"zip", "postcode", "postal", "_code"}))) {
      set_type(column, ColumnType::categorical, "holds ids, which each get a learnt vector");
    } else if (has_whole_numbers && acts_as_codes(draft_, column)) {
      set_type(column, ColumnType::categorical, "holds numbers whose order says nothing of the target");
    } else if (column.type == ColumnType::series && !draft_.is_table() && are_equally_long(column)) {
      set_type(column, ColumnType::numeric, "holds lists of one length");
    }
    return data_.types.contains(column.name) ? data_.types.at(column.name) : column.type;
  }

  void consider(const Column& column) {
    const bool is_time = std::ranges::count(draft_.times, &column) > 0;
    if (const std::string reason = why_unusable(column); !reason.empty()) return leave_out(column, reason);
    if (is_time) set_type(column, ColumnType::time, "holds times, which give calendar features");
    const ColumnType type = is_time ? ColumnType::time : type_for(column);
    if (holds_sequences(type)) return consider_sequence(column);
    features_.push_back(column.name);
    draft_.has_weights |= is_weight(column);
    draft_.has_edge_features |= column.level == Level::edge && !is_weight(column);
    draft_.has_node_features |= column.level == Level::node;
    if (column.level == Level::node)
      node_width_ += type == ColumnType::numeric && column.type == type ? width_of(dataset_, column) : 1;
    if (type == ColumnType::categorical && column.level == Level::node)
      draft_.has_many_categories |= categorize(dataset_, column).names.size() > 100;
    if (type == ColumnType::numeric && column.type == type && !is_weight(column) && column.means.empty())
      consider_numbers(column);
  }

  void consider_sequence(const Column& column) {
    if (column.level != Level::node) return leave_out(column, "is text, which only nodes can have encoded");
    texts_.push_back(&column);
    if (draft_.sequence == nullptr || mean_words(column) > mean_words(*draft_.sequence)) draft_.sequence = &column;
  }

  void consider_numbers(const Column& column) {
    const Tensor values = dataset_.values(column);
    const bool is_measurement =
        values.size(1) == 1 && (values.ne(0) & values.ne(1) & values.isfinite()).any().item<bool>();
    needs_scaling_ |= is_measurement || values.abs().gt(5).any().item<bool>();
    if (is_skewed(values) && !is_among(column.name, data_.skewed)) {
      data_.skewed.push_back(column.name);
      draft_.reasons["skewed"] = "a few values are far larger than the rest, so they go on a logarithmic scale";
    }
    if (values.isnan().any().item<bool>() && data_.repair.blank_numbers == Repairs().blank_numbers) {
      data_.repair.blank_numbers = Repairs::BlankNumbers::flag;
      draft_.explain("repair", "some numbers are blank; they get the mean, and a feature that says so");
    }
  }

  void choose_inputs() {
    const bool may_learn_ids = !dataset_.is_collection && !draft_.is_table() && draft_.sequence == nullptr &&
                               dataset_.graph.num_nodes() <= 1'000'000;
    draft_.learns_ids = may_learn_ids && (!draft_.has_node_features || (node_width_ <= 16 && homophily(draft_) > 0.5));
    if (draft_.learns_ids) {
      features_.emplace_back("id");
      if (dataset_.find(Level::node, side_column) != nullptr) features_.emplace_back(side_column);
      data_.features = features_;
      draft_.explain("features", draft_.has_node_features
                                     ? "neighbours mostly share their class, which a few columns may not show"
                                     : "the nodes have no features of their own");
    } else if (draft_.lacks_features()) {
      data_.transforms = {recipe<DegreeFeatures>("degree"), recipe<PlainTransform<with_core_numbers>>("core_number")};
      draft_.explain("transforms", "the nodes have no features of their own");
    }
    if (needs_scaling_) {
      data_.transforms.push_back(recipe<ScaleFeatures>("scale"));
      draft_.explain("transforms", "numbers go to mean 0 and deviation 1");
    }
    const bool has_two_sides = !dataset_.is_collection && sides_of(dataset_, data_.bipartite).defined();
    if (draft_.predicts_links() && !data_.bipartite) {
      data_.bipartite = has_two_sides;
      draft_.explain("bipartite", has_two_sides
                                      ? "no source is ever a target"
                                      : "true would make source 5 and target 5 two nodes, as for users and items");
    }
    // A reverse edge has the label of its original, which is wrong where direction matters.
    if (draft_.level() != Level::edge || draft_.predicts_links() || has_two_sides) add_reverse_edges();
  }

  void add_reverse_edges() {
    const Graph& graph = dataset_.graph;
    if (graph.num_edges() >= 50'000'000 || make_undirected(graph.with_attributes({})).num_edges() == graph.num_edges())
      return;
    data_.undirected = true;
    draft_.explain("undirected", "some edges go one way only; now messages also pass against them");
  }

  Draft& draft_;
  DataOptions& data_ = draft_.data;
  const Dataset& dataset_ = draft_.dataset;
  std::vector<std::string> features_;
  std::map<std::string, std::string> left_out_;  // with the reason
  std::vector<const Column*> texts_;
  int64_t node_width_ = 0;
  bool needs_scaling_ = false;
};

}  // namespace

std::span<const std::string> some_values(const Column& column) {
  return std::span(column.categories).first(std::min<size_t>(column.categories.size(), 1000));
}

bool name_has(const Column& column, std::initializer_list<const char*> words) {
  return std::ranges::any_of(words,
                             [&](const char* word) { return lower_case(column.name).find(word) != std::string::npos; });
}

double mean_words(const Column& column) {
  double words = 0;
  for (const std::string& text : some_values(column)) words += static_cast<double>(split_words(text).size());
  return words / static_cast<double>(some_values(column).size());
}

void choose_columns(Draft& draft) { ColumnChoices(draft).choose(); }

}  // namespace graphfit
