#include "app/explain/presentation.h"

#include <complex>
#include <map>
#include <numbers>

#include "app/report/charts.h"
#include "core/fail.h"
#include "core/text.h"

namespace graphfit {
namespace {

using TextRows = std::vector<std::vector<std::string>>;
using Spot = std::complex<double>;

std::string headline(const Explanation& own) {
  return fmt::format("{}: the score for {} is {:.4g}, from a baseline of {:.4g}.", own.id, own.output, own.value,
                     own.baseline);
}

/// Each with its header.
std::vector<TextRows> largest_of(const Explanation& explanation) {
  constexpr size_t most_rows = 10;
  std::vector<Explanation::Part> edges;
  edges.reserve(explanation.edges.size());
  for (const Explanation::Edge& edge : explanation.edges)
    edges.push_back({edge.source + " > " + edge.target, edge.attribution});
  std::vector<TextRows> tables;
  for (const auto& [noun, parts] :
       {std::pair("feature", std::span(explanation.features)), {"edge", edges}, {"node", explanation.nodes}}) {
    if (parts.empty()) continue;
    TextRows& rows = tables.emplace_back(TextRows{{noun, "attribution"}});
    double rest = 0;
    for (size_t i = 0; i < parts.size(); ++i) {
      if (i < most_rows) rows.push_back({parts[i].name, fmt::format("{:+.4g}", parts[i].attribution)});
      rest += i < most_rows ? 0 : parts[i].attribution;
    }
    if (parts.size() > most_rows)
      rows.push_back({fmt::format("{} more", parts.size() - most_rows), fmt::format("{:+.4g}", rest)});
  }
  return tables;
}

/// Fruchterman and Reingold's springs, from a circle, so that the picture is the same each time. Within [-1, 1].
std::vector<Spot> lay_out(size_t count, const std::map<std::pair<size_t, size_t>, double>& links) {
  constexpr int rounds = 300;
  std::vector<Spot> spots(count);
  for (size_t i = 0; i < count; ++i)
    spots[i] = std::polar(1 + 0.01 * static_cast<double>(i),
                          std::numbers::phi * 2 * std::numbers::pi * static_cast<double>(i));
  const double length = 2 / std::sqrt(static_cast<double>(count));
  for (int round = 0; round < rounds; ++round) {
    std::vector<Spot> forces(count);
    for (size_t i = 0; i < count; ++i) {
      forces[i] = -0.2 * spots[i];
      for (const Spot& other : spots)
        forces[i] += (spots[i] - other) * length * length / (std::norm(spots[i] - other) + 1e-6);
    }
    for (const auto& [ends, weight] : links) {
      const Spot pull =
          (spots[ends.second] - spots[ends.first]) * std::abs(spots[ends.second] - spots[ends.first]) / length;
      forces[ends.first] += pull;
      forces[ends.second] -= pull;
    }
    const double step = 0.3 * (1 - static_cast<double>(round) / rounds);
    for (size_t i = 0; i < count; ++i) spots[i] += forces[i] * std::min(0.2, step / (std::abs(forces[i]) + 1e-9));
  }
  Spot middle;
  double reach = 1e-9;
  for (const Spot& spot : spots) middle += spot / static_cast<double>(count);
  for (const Spot& spot : spots)
    reach = std::max({reach, std::abs((spot - middle).real()), std::abs((spot - middle).imag())});
  for (Spot& spot : spots) spot = (spot - middle) / reach;
  return spots;
}

const char* color_of(double attribution) { return attribution >= 0 ? "#d9730d" : "#2f6fb7"; }

std::string draw_neighborhood(const Explanation& explanation) {
  constexpr size_t most_nodes = 60;
  const auto nodes = std::span(explanation.nodes).first(std::min(explanation.nodes.size(), most_nodes));
  if (nodes.empty()) return "";
  std::map<std::string, size_t> places;
  for (const Explanation::Part& node : nodes) places.emplace(node.name, &node - nodes.data());
  std::map<std::pair<size_t, size_t>, double> links;  // both directions as one
  for (const Explanation::Edge& edge : explanation.edges) {
    if (places.contains(edge.source) && places.contains(edge.target) && edge.source != edge.target)
      links[std::minmax(places[edge.source], places[edge.target])] += edge.attribution;
  }
  std::vector<Spot> spots = lay_out(nodes.size(), links);
  for (Spot& spot : spots) spot = {320 + 280 * spot.real(), 240 + 210 * spot.imag()};
  double strongest = 1e-30;
  for (const auto& [ends, attribution] : links) strongest = std::max(strongest, std::abs(attribution));

  std::string svg = R"(<svg viewBox="0 0 640 480" style="max-width:640px" role="img" font-family="sans-serif">)";
  for (const auto& [ends, attribution] : links) {
    const double share = std::abs(attribution) / strongest;
    svg += fmt::format(
        R"(<line x1="{:.1f}" y1="{:.1f}" x2="{:.1f}" y2="{:.1f}" stroke="{}" stroke-width="{:.1f}" opacity="{:.2f}"/>)",
        spots[ends.first].real(), spots[ends.first].imag(), spots[ends.second].real(), spots[ends.second].imag(),
        color_of(attribution), 1 + 6 * share, 0.25 + 0.75 * share);
  }
  for (size_t i = 0; i < nodes.size(); ++i) {
    const double share = std::abs(nodes[i].attribution) / (std::abs(nodes[0].attribution) + 1e-30);
    svg += fmt::format(R"(<circle cx="{0:.1f}" cy="{1:.1f}" r="{2:.1f}" fill="{3}" stroke="{4}" stroke-width="2">)"
                       R"(<title>{5}: {6:+.4g}</title></circle><text x="{0:.1f}" y="{7:.1f}" font-size="11" )"
                       R"(text-anchor="middle" fill="#767676">{5}</text>)",
                       spots[i].real(), spots[i].imag(), 3 + 7 * share, color_of(nodes[i].attribution),
                       nodes[i].name == explanation.id ? "currentColor" : "none", escape_html(nodes[i].name),
                       nodes[i].attribution, spots[i].imag() - 7 - 7 * share);
  }
  return svg + "</svg><p>Orange raises the score and blue lowers it; size shows by how much.</p>";
}

}  // namespace

Json explanation_to_json(const Explanation& explanation) {
  Json json{{"id", explanation.id},       {"output", explanation.output},
            {"value", explanation.value}, {"baseline", explanation.baseline},
            {"features", Json::array()},  {"edges", Json::array()},
            {"nodes", Json::array()}};
  for (const auto& [name, attribution] : explanation.features)
    json["features"].push_back({{"feature", name}, {"attribution", attribution}});
  for (const auto& [source, target, attribution] : explanation.edges)
    json["edges"].push_back({{"source", source}, {"target", target}, {"attribution", attribution}});
  for (const auto& [name, attribution] : explanation.nodes)
    json["nodes"].push_back({{"id", name}, {"attribution", attribution}});
  return json;
}

std::string format_explanation(const Explanation& explanation) {
  std::string text = headline(explanation) + "\n";
  for (const TextRows& rows : largest_of(explanation)) {
    text += '\n';
    for (const auto& row : rows) text += fmt::format("{:>12}  {}\n", row[1], row[0]);
  }
  return printable(text);
}

std::string draw_explanation(const Explanation& explanation) {
  std::string html = "<p>" + escape_html(headline(explanation)) + "</p>" + draw_neighborhood(explanation);
  html += R"(<div style="display:flex;flex-wrap:wrap;gap:2em;align-items:start">)";
  for (const TextRows& rows : largest_of(explanation)) html += draw_table(rows);
  return html + "</div>";
}

}  // namespace graphfit
