#include "app/report/report.h"

#include "app/explain/explanation.h"
#include "app/json.h"
#include "app/report/charts.h"
#include "app/report/held_out_charts.h"
#include "app/run_directory.h"
#include "core/fail.h"
#include "graphfit/core/bytes.h"
#include "io/line_reader.h"
#include "io/output_file.h"
#include "train/yardsticks/decision.h"

namespace graphfit {
namespace {

namespace fs = std::filesystem;

// The policy forbids scripts and any request, whatever a label may hold.
constexpr std::string_view page_start = R"html(<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
:root { color-scheme: light dark; --faint: #8883; --soft: #767676 }
body { font: 15px/1.45 system-ui, sans-serif; max-width: 960px; margin: 2em auto; padding: 0 1em }
h1 { margin-bottom: .4em; overflow-wrap: anywhere } h2 { margin-top: 1.8em; border-bottom: 1px solid var(--faint) }
dl { display: grid; grid-template-columns: repeat(auto-fill, minmax(170px, 1fr)); gap: .8em }
dt { color: var(--soft); font-size: 13px; overflow-wrap: anywhere } dd { margin: 0; font-size: 19px }
.charts { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(400px, 100%), 1fr)); gap: 1.5em }
figure { margin: 0 } figcaption span { margin-left: .7em; font-size: 13px; display: inline-block }
figcaption i { display: inline-block; width: .8em; height: .8em; margin-right: .3em; border-radius: 2px }
svg { width: 100% } svg text { font-size: 11px; fill: var(--soft) } svg path { stroke: var(--faint) }
svg path.mark { stroke: var(--soft); stroke-dasharray: 2 3 }
.wide, pre { overflow-x: auto } pre { background: #8881; padding: 1em; font-size: 13px }
.rows { border-collapse: collapse; margin: 1em 0 } .rows th { color: var(--soft); font-weight: normal; font-size: 13px }
.rows th, .rows td { text-align: left; padding: .3em 1.6em .3em 0; border-bottom: 1px solid var(--faint); overflow-wrap: anywhere }
.doubt { border-left: 4px solid #d9730d; background: #d9730d18; padding: .5em .8em }
.confusion { border-collapse: collapse; font-size: 13px }
.confusion td { border: 1px solid var(--faint); min-width: 2.4em; padding: .25em; text-align: center }
.confusion th { font-weight: normal; text-align: right; padding: .25em .5em; max-width: 16em; overflow-wrap: anywhere }
.confusion tr:first-child th { vertical-align: bottom }
.confusion tr:first-child th + th { text-align: center }
.confusion th span { writing-mode: vertical-rl; rotate: 180deg; max-height: 12em; text-align: left }
</style>
)html";

std::string text_of_file(const fs::path& path) { return open_file(path)->read_all(); }

std::vector<Json> read_epochs(const fs::path& directory) {
  std::vector<Json> epochs;
  for (LineReader lines(open_file(directory / run_file::metrics)); lines.next_filled();)
    epochs.push_back(Json::parse(lines.line()));
  return epochs;
}

ChartSeries curve(const std::vector<Json>& epochs, const std::string& key, std::string name, double scale = 1) {
  ChartSeries series{std::move(name), {}};
  for (const Json& epoch : epochs) {
    if (epoch.contains(key) && epoch[key].is_number())
      series.points.emplace_back(epoch["epoch"], epoch[key].get<double>() * scale);
  }
  return series;
}

std::vector<std::string> validation_metrics(const std::vector<Json>& epochs) {
  std::vector<std::string> keys;
  for (const Json& epoch : epochs) {
    for (const auto& [key, value] : epoch.items()) {
      if (key.starts_with("val_") && key != "val_loss" && !key.starts_with("val_last_value_")) keys.push_back(key);
    }
    if (!keys.empty()) break;
  }
  return keys;
}

std::string section(std::string_view title, const std::string& body) {
  return body.empty() ? "" : fmt::format("<h2>{}</h2>\n{}\n", title, body);
}

std::string in_grid(const std::string& charts) {
  return charts.empty() ? "" : R"(<div class="charts">)" + charts + "</div>";
}

std::string draw_scores(const std::vector<Verdict>& verdicts, const std::vector<std::string>& doubts) {
  if (verdicts.empty()) return "";
  const auto number = [](double value) { return std::isfinite(value) ? fmt::format("{:.4g}", value) : "not defined"; };
  std::vector<std::vector<std::string>> rows{{"metric", "model", "95% interval", "yardstick", "clearly better"}};
  if (verdicts[0].without_edges) rows[0].emplace_back("without edges");
  for (const Verdict& own : verdicts) {
    rows.push_back({own.metric, number(own.score),
                    std::isfinite(own.low) ? number(own.low) + " to " + number(own.high) : "",
                    own.baseline.empty() ? "" : number(own.baseline_score) + ", " + baseline_in_words(own.baseline),
                    !own.beats_baseline   ? ""
                    : *own.beats_baseline ? "yes"
                                          : "no"});
    if (own.without_edges) rows.back().push_back(number(*own.without_edges));
  }
  std::string html = draw_table(rows);
  for (const std::string& doubt : doubts)
    html += fmt::format(R"(<p class="doubt">Warning: {}</p>)", escape_html(doubt));
  return section(verdicts[0].part == "test" ? "Scores on the test split" : "Scores on the validation split", html);
}

std::string draw_summary(const Json& summary) {
  std::string facts;
  for (const auto& [key, value] : summary.items()) {
    if (key.ends_with("_std") || key.ends_with("_low") || key.ends_with("_high")) continue;
    std::string text = value.is_string() ? value.get<std::string>() : value.is_null() ? "not defined" : value.dump();
    if (value.is_number_float()) text = fmt::format("{:.4g}", value.get<double>());
    if (key.ends_with("_bytes")) text = format_bytes(value);
    if (const Json spread = summary.value(key + "_std", Json()); spread.is_number())
      text += fmt::format(" \u00b1 {:.2g}", spread.get<double>());
    facts += fmt::format("<div><dt>{}</dt><dd>{}</dd></div>", escape_html(key), escape_html(text));
  }
  return "<dl>" + facts + "</dl>";
}

std::string draw_importance(const std::vector<Explanation::Part>& columns) {
  constexpr size_t most_rows = 12;
  if (columns.empty()) return "";
  std::vector<std::vector<std::string>> rows{{"column", "share"}};
  for (const auto& [name, share] : std::span(columns).first(std::min(columns.size(), most_rows)))
    rows.push_back({name, fmt::format("{:.0f}%", 100 * share)});
  return draw_table(rows) +
         "<p>Of the features' integrated gradients, over a few examples. It says what the model uses, "
         "and not what causes the target.</p>";
}

std::string draw_memory(const std::vector<Json>& epochs, const Summary& summary) {
  constexpr double in_mib = 1.0 / (1 << 20);
  Chart chart{"Memory, MiB", "epoch", {curve(epochs, "peak_bytes", "peak", in_mib)}, /*starts_at_zero=*/true};
  if (!summary.budget_bytes) return draw_chart(chart);
  // A budget that is far away would flatten the curve.
  if (*summary.budget_bytes > 20 * summary.peak_bytes.value_or(0)) {
    chart.title += ", far below the budget of " + format_bytes(*summary.budget_bytes);
  } else {
    const double budget = static_cast<double>(*summary.budget_bytes) * in_mib;
    chart.series.push_back({"budget", {{0, budget}, {epochs.size(), budget}}, ChartSeries::Style::dashes});
  }
  return draw_chart(chart);
}

}  // namespace

void ReportWriter::on_outputs(const Trainer& trainer, const Tensor& outputs, const Tensor& targets) {
  outcomes_.add(target_kind(trainer.config().task), cut_for(trainer.data().schema, trainer.config().threshold), outputs,
                targets);
}

void ReportWriter::on_finish(const Trainer& trainer, const Summary& summary) {
  const std::vector<Json> epochs = read_epochs(directory_);
  const auto best = static_cast<double>(summary.best_epoch);
  std::string curves = draw_chart({"Loss",
                                   "epoch",
                                   {curve(epochs, "train_loss", "training"), curve(epochs, "val_loss", "validation")},
                                   false,
                                   best});
  std::vector<std::string> keys = validation_metrics(epochs);
  std::erase_if(keys, [&](const std::string& key) { return awaits_threshold(trainer.config(), key.substr(4)); });
  for (const std::string& key : keys)
    curves += draw_chart({key,
                          "epoch",
                          {curve(epochs, key, "model"), curve(epochs, "val_last_value_" + key.substr(4), "last value")},
                          false,
                          best});
  const auto sizes = [&](const char* noun, const std::map<int64_t, int64_t>& counts) {
    if (counts.size() != 1 || epochs.empty())
      return draw_histogram(fmt::format("Packs by their {}", noun), noun, {counts.begin(), counts.end()});
    return fmt::format("<p>Every pack had about {} {}.</p>",
                       epochs.back().value(fmt::format("max_pack_{}", noun), int64_t{0}), noun);
  };
  body_ =
      section(summary.test.empty() ? "On the validation split" : "On the test split",
              in_grid(draw_held_out(job_of(trainer))) + outcomes_.draw(trainer.data().schema)) +
      section("The columns that matter most", draw_importance(important_columns(trainer))) +
      section("The worst rows", draw_worst_rows(job_of(trainer))) +
      section("Learning", in_grid(curves) + "<p>The dotted line marks the best epoch, whose weights are kept.</p>") +
      section("Memory, time and packs",
              in_grid(draw_memory(epochs, summary) +
                      draw_chart({"Seconds of training", "epoch", {curve(epochs, "train_seconds", "")}, true}) +
                      sizes("nodes", summary.packs_by_nodes) + sizes("edges", summary.packs_by_edges)));
  write_report(directory_, verdicts_of({summary}), doubts_about(trainer.config(), {summary}), body_);
}

std::string overview_of(const fs::path& directory, const std::vector<std::string>& runs) {
  std::vector<Chart> charts{{"train_loss", "epoch"}};
  std::string links;
  for (const std::string& run : runs) {
    const std::vector<Json> epochs = read_epochs(directory / run);
    for (const std::string& key : run == runs[0] ? validation_metrics(epochs) : std::vector<std::string>())
      charts.push_back({key, "epoch"});
    for (Chart& chart : charts) chart.series.push_back(curve(epochs, chart.title, run));
    links += fmt::format(R"(<li><a href="{0}/{1}">{0}</a></li>)", escape_html(run), run_file::report);
  }
  std::string curves;
  for (const Chart& chart : charts) curves += draw_chart(chart);
  return section("Runs", "<ul>" + links + "</ul>") + section("Learning", in_grid(curves));
}

std::string as_page(const std::string& title, const std::string& body) {
  return fmt::format("{0}<title>{1} - graphfit</title></head>\n<body><h1>{1}</h1>\n{2}</body></html>\n", page_start,
                     escape_html(title), body);
}

void write_report(const fs::path& directory, const std::vector<Verdict>& verdicts,
                  const std::vector<std::string>& doubts, const std::string& body) {
  const std::string all =
      draw_scores(verdicts, doubts) + body +
      section("Summary", draw_summary(Json::parse(text_of_file(directory / run_file::summary)))) +
      section("Config", "<pre>" + escape_html(text_of_file(directory / run_file::config)) + "</pre>");
  write_atomically(directory / run_file::report, {as_page(fs::weakly_canonical(directory).filename().string(), all)});
}

}  // namespace graphfit
