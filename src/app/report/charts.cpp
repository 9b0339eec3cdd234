#include "app/report/charts.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "core/unicode.h"

namespace graphfit {
namespace {

constexpr std::array colours{"#1f6fc0", "#d9730d", "#2a9d6a", "#b8487f", "#7a5cc7", "#8a7a1f"};

/// From data to pixels, between round numbers.
class Axis {
 public:
  Axis(std::pair<double, double> range, double first_pixel, double last_pixel, double least_step = 0)
      : first_pixel_(first_pixel), last_pixel_(last_pixel) {
    const auto [low, high] = range;
    const double size = std::max(std::abs(low), std::abs(high));
    const double rough = high - low > 1e-6 * size ? (high - low) / 5 : std::max(size / 5, 0.1);
    const double power = std::pow(10, std::floor(std::log10(rough)));
    step_ = std::max(power * (rough > 5 * power ? 10 : rough > 2 * power ? 5 : rough > power ? 2 : 1), least_step);
    first_ = std::floor(low / step_);
    steps_ = std::max(std::ceil(high / step_) - first_, 1.0);
  }

  double operator()(double value) const {
    return std::lerp(first_pixel_, last_pixel_, (value / step_ - first_) / steps_);
  }

  std::vector<double> ticks() const {
    std::vector<double> values;
    for (int i = 0; i <= std::min(steps_, 12.0); ++i) values.push_back((first_ + i) * step_ + 0.0);
    return values;
  }

 private:
  double first_pixel_;
  double last_pixel_;
  double step_;
  double first_;
  double steps_;
};

std::string draw_series(const ChartSeries& series, const char* colour, const Axis& x, const Axis& y) {
  using enum ChartSeries::Style;
  const auto& points = series.points;
  std::string marks;
  for (const auto& [across, up] : points) {
    if (series.style == bars) {
      const double width = points.size() > 1 ? x(points[1].first) - x(points[0].first) : 16;
      marks += fmt::format(R"(<rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}"/>)", x(across) - width * 0.45,
                           y(up), width * 0.9, y(0) - y(up));
    } else if (series.style == dots || points.size() == 1) {
      marks += fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="2.5" opacity="0.55"/>)", x(across), y(up));
    } else {
      marks += fmt::format("{:.1f},{:.1f} ", x(across), y(up));
    }
  }
  if (marks.starts_with('<')) return fmt::format(R"(<g fill="{}">{}</g>)", colour, marks);
  return fmt::format(R"(<polyline points="{}" fill="none" stroke="{}" stroke-width="1.8" stroke-dasharray="{}"/>)",
                     marks, colour, series.style == dashes ? "6 4" : "none");
}

}  // namespace

std::string escape_html(std::string_view text) {
  std::string safe;
  for (const char letter : to_utf8(code_points(text))) {
    const bool is_special = std::string_view("<>&\"'").find(letter) != std::string_view::npos;
    safe += is_special ? fmt::format("&#{};", static_cast<int>(letter)) : std::string(1, letter);
  }
  return safe;
}

std::string draw_chart(const Chart& chart) {
  std::vector<ChartSeries> all = chart.series;
  std::pair xs(HUGE_VAL, -HUGE_VAL);
  std::pair ys = chart.starts_at_zero ? std::pair(0.0, 0.0) : xs;
  for (ChartSeries& series : all) {
    std::erase_if(series.points, [](const auto& point) { return !std::isfinite(point.first + point.second); });
    const bool are_bars = series.style == ChartSeries::Style::bars;
    const double half = !are_bars                  ? 0
                        : series.points.size() > 1 ? (series.points[1].first - series.points[0].first) / 2
                                                   : 1;
    for (const auto& [across, up] : series.points) {
      xs = {std::min(xs.first, across - half), std::max(xs.second, across + half)};
      ys = {std::min(ys.first, up), std::max(ys.second, up)};
    }
  }
  std::erase_if(all, [](const ChartSeries& series) { return series.points.empty(); });
  if (all.empty()) return "";

  const Axis x(xs, 52, 424, chart.x_label == "epoch" ? 1 : 0);
  const Axis y(ys, 200, 10);
  std::string svg;
  for (const double tick : y.ticks())
    svg += fmt::format(R"(<path d="M52 {0:.1f}H424"/><text x="46" y="{0:.1f}" dy="4" text-anchor="end">{1:g}</text>)",
                       y(tick), tick);
  for (const double tick : x.ticks())
    svg += fmt::format(R"(<text x="{:.1f}" y="216" text-anchor="middle">{:g}</text>)", x(tick), tick);
  if (chart.marked_x) svg += fmt::format(R"(<path class="mark" d="M{:.1f} 10V200"/>)", x(*chart.marked_x));
  std::string legend;
  for (size_t i = 0; i < all.size(); ++i) {
    const char* colour = colours.at(i % colours.size());
    svg += draw_series(all[i], colour, x, y);
    if (all.size() > 1)
      legend += fmt::format(R"(<span><i style="background:{}"></i>{}</span> )", colour, escape_html(all[i].name));
  }
  return fmt::format(
      R"(<figure><figcaption><b>{0}</b> {1}</figcaption><svg viewBox="0 0 440 238" role="img" aria-label="{0}">{2})"
      R"(<text x="238" y="233" text-anchor="middle">{3}</text></svg></figure>)",
      escape_html(chart.title), legend, svg, escape_html(chart.x_label));
}

std::string draw_table(const std::vector<std::vector<std::string>>& rows) {
  std::string html = R"(<div class="wide"><table class="rows">)";
  for (const std::vector<std::string>& row : rows) {
    html += "<tr>";
    for (const std::string& cell : row)
      html += fmt::format("<{0}>{1}</{0}>", &row == rows.data() ? "th" : "td", escape_html(cell));
    html += "</tr>";
  }
  return html + "</table></div>";
}

std::string draw_confusion(const std::vector<std::string>& classes, const Confusion& counts) {
  constexpr size_t most_shown = 20;
  std::vector<int64_t> totals(classes.size());
  for (const auto& [both, count] : counts) totals.at(both.first) += count;
  const auto total = [&](size_t actual) { return totals[actual]; };
  const auto count_of = [&](size_t actual, size_t predicted) {
    const auto found = counts.find({actual, predicted});
    return found == counts.end() ? 0 : found->second;
  };
  std::vector<size_t> shown(classes.size());
  std::iota(shown.begin(), shown.end(), 0);
  std::ranges::stable_sort(shown, std::greater{}, total);
  shown.resize(std::min(shown.size(), most_shown));
  std::ranges::sort(shown);

  const bool is_cut = shown.size() < classes.size();
  std::string html = R"(<div class="wide"><table class="confusion"><tr><th>actual &#92; predicted</th>)";
  for (const size_t column : shown) html += fmt::format("<th><span>{}</span></th>", escape_html(classes[column]));
  html += fmt::format("{}<th>recall</th></tr>", is_cut ? "<th><span>all others</span></th>" : "");
  for (const size_t row : shown) {
    int64_t rest = total(row);
    const auto all = static_cast<double>(std::max<int64_t>(rest, 1));
    const auto cell = [&](int64_t count, bool is_right) {
      rest -= count;
      return fmt::format(R"x(<td style="background:rgba({},{:.2f})">{}</td>)x", is_right ? "31,111,192" : "217,115,13",
                         0.6 * std::sqrt(static_cast<double>(count) / all), count == 0 ? "" : std::to_string(count));
    };
    html += fmt::format("<tr><th>{}</th>", escape_html(classes[row]));
    for (const size_t column : shown) html += cell(count_of(row, column), row == column);
    if (is_cut) html += cell(rest, false);
    html += total(row) == 0 ? "<td></td></tr>"
                            : fmt::format("<td>{:.2f}</td></tr>", static_cast<double>(count_of(row, row)) / all);
  }
  return html + "</table></div>" +
         (is_cut ? fmt::format("<p>These are the {} most frequent of {} classes.</p>", shown.size(), classes.size())
                 : "");
}

}  // namespace graphfit
