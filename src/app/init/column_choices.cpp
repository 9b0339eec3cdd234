#include "app/init/draft.h"

#include "core/fail.h"
#include "core/tensors.h"
#include "core/text.h"
#include "data/columns/categories.h"
#include "data/columns/columns.h"
#include "data/columns/sides.h"
#include "data/encoding/targets.h"
#include "data/splits/split.h"
#include "data/time/moments.h"

namespace graphfit {
namespace {

std::span<const std::string> some_values(const Column& column) {
  return std::span(column.categories).first(std::min<size_t>(column.categories.size(), 1000));
}

bool name_has(const Column& column, std::initializer_list<const char*> words) {
  return std::ranges::any_of(words,
                             [&](const char* word) { return lower_case(column.name).find(word) != std::string::npos; });
}

bool holds_times(const Dataset& dataset, const Column& column) {
  if (column.type == ColumnType::numeric) {
    const Tensor values = dataset.values(column);
    const bool is_named_so = name_has(column, {"time", "date", "created", "updated"}) ||
                             lower_case(column.name).ends_with("_at") || is_named(column, "ts");
    // From 1979 on in seconds, or days such as 20240305.
    return is_named_so && values.size(1) == 1 && values.isfinite().any().item<bool>() &&
           (values.isnan() | values.gt(3e8) | (values.gt(1.9e7) & values.lt(2.1e7))).all().item<bool>();
  }
  const auto is_time = [](const std::string& text) {
    return parse_moment(text, DateOrder::day_first) || parse_moment(text, DateOrder::month_first);
  };
  return column.type != ColumnType::series &&
         10 * std::ranges::count_if(some_values(column), is_time) > 9 * std::ssize(some_values(column));
}

/// Whether a few large values would squeeze all the others together.
bool is_skewed(const Tensor& values) {
  if (values.size(1) != 1) return false;
  const Tensor known = values.masked_select(values.isfinite()).to(at::kDouble);
  if (known.numel() < 50 || std::get<0>(at::_unique(known)).numel() <= 20) return false;
  const Tensor centred = known - known.mean();
  return (centred.pow(3).mean() / centred.square().mean().pow(1.5) * known.sum().sign()).item<double>() > 2.5;
}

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
    study_target();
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
      draft_.explain("exclude", name + " " + reason);
    }
    choose_inputs();
    choose_split();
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

  void study_target() {
    const Column* target = draft_.guess.target;
    draft_.examples = draft_.training_examples = dataset_.graph.num_edges();
    if (target == nullptr) return;
    data_.target = {target->name};
    draft_.explain("target", draft_.guess.others.empty()
                                 ? "a blank is unlabelled"
                                 : fmt::format("a guess; it could also be {}", fmt::join(draft_.guess.others, ", ")));
    Tensor values = dataset_.values(*target);
    Categories classes;
    if (target_kind(draft_.guess.task) == TargetKind::classes) {
      classes = without_unlabelled(categorize(dataset_, *target));
      values = classes.codes;
    }
    const Column* split = own_split(dataset_, target->level);
    const Tensor parts = split != nullptr && split->level == target->level ? stored_split(dataset_, *split)
                                                                           : at::zeros({values.size(0)}, at::kChar);
    draft_.examples = is_labelled(values).sum().item<int64_t>();
    const Tensor is_training = is_labelled(values) & parts.eq(static_cast<int>(train_part));
    draft_.training_examples = is_training.sum().item<int64_t>();
    if (classes.names.size() == 2)
      choose_positive(classes.names, to_vector<int64_t>(at::bincount(values.masked_select(is_training), {}, 2)));
  }

  Categories without_unlabelled(const Categories& given) {
    const std::string& name = data_.target[0];
    std::vector<std::string> kept;
    std::ranges::remove_copy_if(given.names, std::back_inserter(kept), means_unlabelled);
    if (kept.size() < 2 || kept.size() == given.names.size()) return given;
    std::ranges::copy_if(given.names, std::back_inserter(data_.missing[name]), means_unlabelled);
    draft_.explain("missing", "that seems to mean unlabelled, and not a class");
    draft_.guess.reason = fmt::format("the target has {} classes", kept.size());
    return {recode(given, kept), kept};
  }

  void choose_positive(const std::vector<std::string>& classes, const std::vector<int64_t>& counts) {
    const Schema schema{
        draft_.guess.task,
        {{.column = {.name = data_.target[0], .categories = classes}, .positive = data_.positive.value_or("")}},
        counts};
    const int64_t positive = schema.positive_class().value();
    draft_.positive_share =
        static_cast<double>(counts[positive]) / static_cast<double>(std::max<int64_t>(counts[0] + counts[1], 1));
    data_.positive = data_.positive.value_or(classes[positive]);
    draft_.explain("positive", fmt::format("{:.3g}% of the labels; precision and recall are about this class",
                                           100 * *draft_.positive_share));
  }

  void leave_out(const Column& column, const std::string& reason) { left_out_.emplace(column.name, reason); }

  void set_type(const Column& column, ColumnType type, const std::string& reason) {
    if (data_.types.try_emplace(column.name, type).second) draft_.explain("types", column.name + " " + reason);
  }

  /// Empty if the model that `init` writes can read it.
  std::string why_unusable(const Column& column) const {
    const Tensor values = dataset_.values(column);
    if (column.type != ColumnType::numeric && column.categories.empty()) return "is blank";
    const bool is_name = column.type != ColumnType::numeric &&
                         (is_named(column, "label") || is_named(column, "name")) && !draft_.is_table();
    if ((is_name || is_named_like_an_id(column.name)) && differs_in_each_row(dataset_, column))
      return "only names each row";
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
    const int64_t rows = dataset_.graph.count(column.level);
    const bool has_whole_numbers = column.type == ColumnType::numeric && holds_whole_numbers(dataset_.values(column));
    const bool are_codes =
        column.type == ColumnType::text && mean_words(column) < 1.1 && 3 * std::ssize(column.categories) < rows;
    if (is_named_like_an_id(column.name)
            ? has_whole_numbers || column.type == ColumnType::text
            : are_codes || (has_whole_numbers && name_has(column, {"zip", "postcode", "postal", "_code"}))) {
      set_type(column, ColumnType::categorical, "holds ids, which each get a learnt vector");
    } else if (column.type == ColumnType::series && !draft_.is_table() && are_equally_long(column)) {
      set_type(column, ColumnType::numeric, "holds lists of one length");
    }
    return data_.types.contains(column.name) ? data_.types.at(column.name) : column.type;
  }

  void consider(const Column& column) {
    const bool is_time = data_.types.contains(column.name) ? data_.types.at(column.name) == ColumnType::time
                                                           : holds_times(dataset_, column);
    if (is_time) consider_time(column);
    if (const std::string reason = why_unusable(column); !reason.empty()) return leave_out(column, reason);
    if (is_time) set_type(column, ColumnType::time, "holds times, which give calendar features");
    const ColumnType type = is_time ? ColumnType::time : type_for(column);
    if (holds_sequences(type)) return consider_sequence(column);
    features_.push_back(column.name);
    draft_.has_weights |= is_weight(column);
    draft_.has_edge_features |= column.level == Level::edge && !is_weight(column);
    draft_.has_node_features |= column.level == Level::node;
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

  /// The examples' own time is the first that is never blank, and does not tell an age.
  void consider_time(const Column& column) {
    const Tensor times = times_of(dataset_, column, data_.dates).utc;
    if (time_ != nullptr || column.level != draft_.level() || name_has(column, {"birth", "born", "dob"}) ||
        times.isnan().any().item<bool>())
      return;
    if (times.max().item<double>() > 86400 && std::get<0>(at::_unique(times)).numel() >= 20) time_ = &column;
  }

  void choose_inputs() {
    if (draft_.learns_ids()) {
      features_.emplace_back("id");
      if (dataset_.find(Level::node, side_column) != nullptr) features_.emplace_back(side_column);
      data_.features = features_;
      draft_.explain("features", "the nodes have no features of their own");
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

  void choose_split() {
    if (data_.split || own_split(dataset_, draft_.level()) != nullptr) return;
    if (time_ != nullptr) {
      data_.split = {.train = 0.7, .val = 0.15, .test = 0.15, .time = time_->name};
      draft_.explain("split", "in time order, so that no score comes from knowing the future");
    } else if (draft_.examples < 1000 && draft_.examples >= 20) {
      data_.split = {.val = 0.15, .folds = 5};
      draft_.explain("split", "there are few examples, so each is tested in one of five runs");
    } else {
      data_.split.emplace();
      draft_.explain("split", "at random; {group: COLUMN} would keep related rows together");
    }
  }

  Draft& draft_;
  DataOptions& data_ = draft_.data;
  const Dataset& dataset_ = draft_.dataset;
  std::vector<std::string> features_;
  std::map<std::string, std::string> left_out_;  // with the reason
  std::vector<const Column*> texts_;
  const Column* time_ = nullptr;
  bool needs_scaling_ = false;
};

}  // namespace

double mean_words(const Column& column) {
  double words = 0;
  for (const std::string& text : some_values(column)) words += static_cast<double>(split_words(text).size());
  return words / static_cast<double>(some_values(column).size());
}

void choose_columns(Draft& draft) { ColumnChoices(draft).choose(); }

}  // namespace graphfit
