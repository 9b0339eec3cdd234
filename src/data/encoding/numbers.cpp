#include "data/encoding/numbers.h"

#include "core/fail.h"
#include "core/statistics.h"
#include "core/tensors.h"
#include "core/text.h"
#include "data/columns/columns.h"
#include "data/encoding/encoding.h"

namespace graphfit {
namespace {

/// Whether `scale` comes before any transform that could tell a shifted column from the original.
bool is_scaled_first(const DataOptions& options) {
  const std::vector<std::string> on_structure{
      "undirected",   "add_loops",         "remove_loops",          "deduplicate",
      "remove_edges", "largest_component", "reverse_cuthill_mckee", "degree",
      "core_number",  "random_walk"};
  const auto first = std::ranges::find_if(
      options.transforms, [&](const Recipe<Transform>& step) { return !is_among(step.name(), on_structure); });
  return first != options.transforms.end() && first->options<ScaleFeatures>() != nullptr;
}

void report_blanks(const Dataset& dataset, const Column& column, const Tensor& is_blank, Repairs::BlankNumbers remedy) {
  if (column.first_blank == expected_blanks) return;
  const auto first_row = is_blank.any(1).nonzero()[0].item<int64_t>();
  const std::string fault = fmt::format(
      "column \"{}\" has {}, the first at {}", column.name, counted(is_blank.sum().item<int64_t>(), "blank"),
      column.first_blank.empty() ? row_name(dataset, column.level, first_row) + " of " + dataset.name
                                 : column.first_blank);
  if (remedy == Repairs::BlankNumbers::error)
    fail("{}. Fill them in, or set data.repair.blank_numbers to mean, flag or zero.", fault);
  warn(fmt::format("{}; {} stands in.", fault, remedy == Repairs::BlankNumbers::zero ? "0" : "the training mean"));
}

}  // namespace

bool is_skewed(const Tensor& values) {
  if (values.size(1) != 1) return false;
  const Tensor known = values.masked_select(values.isfinite()).to(at::kDouble);
  if (known.numel() < 50 || std::get<0>(at::_unique(known)).numel() <= 20) return false;
  const Tensor centred = known - known.mean();
  return (centred.pow(3).mean() / centred.square().mean().pow(1.5) * known.sum().sign()).item<double>() > 2.5;
}

double unit_of(const Tensor& values) {
  const Tensor sizes = values.masked_select(values.isfinite() & values.ne(0)).abs();
  return sizes.numel() == 0 ? 1 : std::get<0>(sizes.kthvalue(sizes.numel() / 10 + 1)).item<double>();
}

Tensor tamed(const Tensor& values, double unit) {
  return unit == 0 ? values : (values.to(at::kDouble) / unit).asinh_();
}

void fit_numbers(Schema::Feature& feature, const Dataset& dataset, const DataOptions& options,
                 const Tensor& is_training) {
  const Column& column = require_column(dataset, feature.column);
  const bool is_tamed = is_among(column.name, options.skewed);
  feature.means = column.means;
  if (!column.means.empty() && !is_tamed) return;
  const Tensor values = numbers_of(dataset, column);
  if (is_tamed) feature.unit = unit_of(values.index({is_training}));
  const std::vector<ColumnStatistics> components = column_statistics(tamed(values, feature.unit), is_training);
  feature.means.clear();
  for (const ColumnStatistics& component : components) feature.means.push_back(component.mean);
  if (is_edge_weight(feature)) return;
  feature.flags_blanks = options.repair.blank_numbers == Repairs::BlankNumbers::flag &&
                         (values.isnan().any(1) & is_training).any().item<bool>();
  // Beyond this, float32 keeps fewer than 14 bits of the differences.
  if (components.size() == 1 && components[0].squares > 0 &&
      std::abs(components[0].mean) > 1024 * components[0].deviation() && is_scaled_first(options))
    feature.origin = components[0].mean;
}

Tensor encode_numbers(const Dataset& dataset, const Schema::Feature& feature, Repairs::BlankNumbers remedy) {
  const Column& column = require_column(dataset, feature.column);
  const bool is_plain = feature.unit == 0 && feature.origin == 0 && !feature.flags_blanks;
  if (is_plain && !column.means.empty() && column.means.size() == feature.means.size()) return dataset.values(column);
  Tensor values = tamed(numbers_of(dataset, column), feature.unit);
  if (feature.origin != 0) values = values.to(at::kDouble) - feature.origin;
  values = checked_floats(dataset, column, values, std::ssize(feature.means));
  if (!feature.flags_blanks &&
      std::ranges::none_of(elements<const float>(values), [](float cell) { return std::isnan(cell); }))
    return values;
  const Tensor is_blank = values.isnan();
  if (!feature.flags_blanks) report_blanks(dataset, column, is_blank, remedy);
  const Tensor stand_ins = to_tensor(feature.means) * (remedy == Repairs::BlankNumbers::zero ? 0 : 1) - feature.origin;
  values = at::where(is_blank, stand_ins.to(at::kFloat), values);
  return feature.flags_blanks ? at::cat({values, is_blank.any(1, /*keepdim=*/true).to(at::kFloat)}, 1) : values;
}

}  // namespace graphfit
