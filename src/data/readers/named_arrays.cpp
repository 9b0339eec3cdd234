#include <ATen/ATen.h>

#include "core/text.h"
#include "data/columns/categories.h"
#include "data/readers/npz_file.h"
#include "data/readers/readers.h"
#include "io/limits.h"

namespace graphfit {
namespace {

class NamedArrays {
 public:
  explicit NamedArrays(const NpzFile& file) : file_(file) {}

  Dataset read() && {
    const Tensor features = first_of({"x", "features"});
    const Tensor ends = read_ends(features.defined());
    count_nodes(features, ends);
    const Tensor offsets = read_graph_offsets();
    if (features.defined()) add_numbers(Level::node, "features", features);
    if (const Tensor values = first_of({"pos"}); values.defined()) add_numbers(Level::node, "pos", values);
    if (const Tensor values = first_of({"edge_attr"}); values.defined()) add_numbers(Level::edge, "edge_attr", values);
    if (const Tensor values = first_of({"edge_weight", "weight"}); values.defined())
      add_numbers(Level::edge, "weight", values);
    if (const Tensor values = first_of({"edge_type"}); values.defined()) add_labels(Level::edge, "type", values);
    if (const Tensor values = first_of({"edge_label"}); values.defined()) add_labels(Level::edge, "label", values);
    const Tensor labels = first_of({"y", "label", "labels"});
    const Level level =
        offsets.defined() && (!labels.defined() || labels.size(0) == offsets.size(0) - 1) ? Level::graph : Level::node;
    if (labels.defined()) add_labels(level, "label", labels);
    if (const Tensor parts = first_of({"split"}); parts.defined()) {
      builder_.add(split_column(level), parts.to(at::kInt));
    } else {
      add_npz_split(builder_, file_, level, level == Level::node ? nodes_ : offsets.size(0) - 1);
    }
    return std::move(builder_).build(ends[0], ends[1], nodes_, offsets);
  }

 private:
  Tensor first_of(std::initializer_list<const char*> names) const {
    const auto* found = std::ranges::find_if(names, [&](const char* name) { return file_.has(name); });
    return found == names.end() ? Tensor() : file_.numbers(*found);
  }

  Tensor read_ends(bool has_features) const {
    const Tensor given = first_of({"edge_index", "edges"});
    if (!given.defined() && has_features) return at::empty({2, 0}, at::kLong);
    if (!given.defined()) fail("needs the array edge_index or x, but has {}.", fmt::join(file_.members(), ", "));
    const bool is_by_rows = given.dim() == 2 && given.size(1) == 2 && (given.size(0) != 2 || !file_.has("edge_index"));
    if (given.dim() != 2 || given.size(is_by_rows ? 1 : 0) != 2 || given.is_floating_point())
      fail("the edges must be integers of the shape (2, edges), but are ({}).", fmt::join(given.sizes(), ", "));
    return (is_by_rows ? given.t() : given).to(at::kLong);
  }

  void count_nodes(const Tensor& features, const Tensor& ends) {
    const Tensor per_node = features.defined() ? features : first_of({"batch", "pos"});
    const Tensor declared = file_.has("num_nodes") ? file_.read("num_nodes").numbers : Tensor();
    if (per_node.defined()) {
      nodes_ = per_node.size(0);
    } else if (declared.defined() && declared.numel() == 1) {
      nodes_ = declared.to(at::kLong).item<int64_t>();
    } else {
      const Tensor labels = first_of({"y", "label", "labels"});
      nodes_ = ends.numel() == 0 ? 0 : std::min(ends.max().item<int64_t>(), INT64_MAX - 1) + 1;
      if (labels.defined()) nodes_ = std::max(nodes_, labels.size(0));
    }
    if (nodes_ < 0 || nodes_ > limit::implied_by(ends.numel() + (per_node.defined() ? per_node.numel() : 0)))
      fail("has {} nodes but only {} edges. Number the nodes from 0.", nodes_, ends.size(1));
  }

  Tensor read_graph_offsets() const {
    const Tensor graphs = first_of({"batch"});
    if (const Tensor offsets = first_of({"ptr"}); offsets.defined() || !graphs.defined())
      return offsets.defined() ? offsets.to(at::kLong) : offsets;
    const Tensor own = graphs.to(at::kLong);
    if (own.dim() != 1 || own.numel() == 0 || own[0].item<int64_t>() < 0 ||
        own[-1].item<int64_t>() > limit::implied_by(nodes_) || !own.equal(std::get<0>(own.sort())))
      fail("\"batch\" must give each node's graph, in rising order from 0.");
    return at::constant_pad_nd(at::bincount(own).cumsum(0), {1, 0});
  }

  void add_numbers(Level level, const std::string& name, const Tensor& values) {
    builder_.add_numeric(level, name, values.dim() > 2 ? values.flatten(1) : values);
  }

  /// Integers are classes, and -1 is a blank.
  void add_labels(Level level, const std::string& name, const Tensor& values) {
    if (values.is_floating_point() || values.numel() != values.size(0)) return add_numbers(level, name, values);
    const Tensor numbers = values.flatten().to(at::kDouble);
    const Tensor is_blank = numbers.eq(-1) & numbers.eq(0).any();
    if (const auto blanks = is_blank.sum().item<int64_t>(); blanks > 0) {
      warn(fmt::format("{}: {} with the {} -1 are read as having none. If -1 is a class, number the classes from 0.",
                       file_.name(), counted(blanks, name_of(level)), name));
    }
    Categories classes = categorize_numbers(numbers.masked_fill(is_blank, NAN));
    builder_.add({name, level, ColumnType::categorical, std::move(classes.names)}, classes.codes);
  }

  const NpzFile& file_;
  DatasetBuilder builder_;
  int64_t nodes_ = 0;
};

}  // namespace

Dataset read_named_arrays(const NpzFile& file) try {
  return NamedArrays(file).read();
} catch (const InputError& error) {
  if (std::string_view(error.what()).starts_with(file.name())) throw;
  fail("{}: {}", file.name(), error.what());
}

}  // namespace graphfit
