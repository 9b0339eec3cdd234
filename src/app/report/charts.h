#pragma once

// Pieces of a page, as HTML with inline SVG. All text that goes in is escaped here.

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace graphfit {

std::string escape_html(std::string_view text);

struct ChartSeries {
  enum class Style { line, dashes, dots, bars };

  std::string name;
  std::vector<std::pair<double, double>> points;
  Style style = Style::line;
};

struct Chart {
  std::string title;
  std::string x_label;
  std::vector<ChartSeries> series{};
  bool starts_at_zero = false;
  std::optional<double> marked_x{};
};

/// Empty if no series has a finite point.
std::string draw_chart(const Chart& chart);

/// The first row is the header.
std::string draw_table(const std::vector<std::vector<std::string>>& rows);

/// By actual and predicted class.
using Confusion = std::map<std::pair<int64_t, int64_t>, int64_t>;

/// Of many classes, the most frequent are shown.
std::string draw_confusion(const std::vector<std::string>& classes, const Confusion& counts);

}  // namespace graphfit
