#include "app/report/outcomes.h"

#include "core/fail.h"
#include "core/tensors.h"

namespace graphfit {

void Outcomes::add(TargetKind kind, const Cut& cut, const Tensor& outputs, const Tensor& targets) {
  if (!is_decision(kind) && kind != TargetKind::values) return;
  Tensor shifted = outputs;
  if (cut.margin != 0) (shifted = outputs.clone()).select(1, outputs.size(1) == 2 ? cut.positive : 0).sub_(cut.margin);
  const auto predicted = to_vector<double>(kind == TargetKind::classes ? shifted.argmax(1) : shifted);
  const auto actual = to_vector<double>(targets);
  for (size_t i = 0; i < actual.size(); ++i) {
    if (std::isnan(actual[i]) || !std::isfinite(predicted[i])) continue;
    if (kind == TargetKind::values) {
      add_residual(predicted[i], actual[i]);
    } else {
      ++confusion_[{std::lround(actual[i]), kind == TargetKind::classes ? std::lround(predicted[i])
                                            : predicted[i] > 0          ? 1
                                                                        : 0}];
    }
  }
}

void Outcomes::add_residual(double predicted, double actual) {
  constexpr int64_t most_kept = 2000;
  if (++seen_ <= most_kept) {
    residuals_.emplace_back(predicted, actual - predicted);
  } else if (const int64_t place = random_.below(seen_); place < most_kept)
    residuals_[place] = {predicted, actual - predicted};
}

std::string Outcomes::draw(const Schema& schema) const {
  if (!residuals_.empty()) {
    std::map<double, int64_t> counts;
    for (const auto& [predicted, residual] : residuals_) ++counts[residual];
    const std::string sample =
        seen_ > std::ssize(residuals_) ? fmt::format(", {} of {}", residuals_.size(), seen_) : "";
    return R"(<div class="charts">)" +
           draw_chart({"Actual less predicted" + sample, "predicted", {{"", residuals_, ChartSeries::Style::dots}}}) +
           draw_histogram("Residuals" + sample, "actual less predicted", counts) + "</div>";
  }
  if (confusion_.empty()) return "";
  const TargetKind kind = target_kind(schema.task);
  const std::vector<std::string> classes = kind == TargetKind::classes ? schema.classes()
                                           : kind == TargetKind::links
                                               ? std::vector<std::string>{"no link", "link"}
                                               : std::vector<std::string>{"no, over all labels", "yes"};
  return draw_confusion(classes, confusion_);
}

std::string draw_histogram(std::string title, std::string x_label, const std::map<double, int64_t>& counts) {
  if (counts.empty()) return "";
  const double low = counts.begin()->first;
  const size_t bins = std::min<size_t>(counts.size(), 30);
  const double width = (counts.rbegin()->first - low) / static_cast<double>(bins);
  ChartSeries bars{"", {}, ChartSeries::Style::bars};
  for (size_t bin = 0; bin < bins; ++bin) bars.points.emplace_back(low + (static_cast<double>(bin) + 0.5) * width, 0);
  for (const auto& [value, count] : counts)
    bars.points[width > 0 ? std::min(static_cast<size_t>((value - low) / width), bins - 1) : 0].second +=
        static_cast<double>(count);
  return draw_chart({std::move(title), std::move(x_label), {bars}, /*starts_at_zero=*/true});
}

}  // namespace graphfit
