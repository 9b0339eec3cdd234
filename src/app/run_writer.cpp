#include "app/run_writer.h"

#include "app/json.h"
#include "app/run_directory.h"
#include "app/verdict.h"
#include "core/fail.h"
#include "core/text.h"
#include "graphfit/io/safetensors.h"
#include "io/byte_stream.h"
#include "io/event_file.h"
#include "io/output_file.h"
#include "train/job.h"

namespace graphfit {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view trace_header = "epoch,step,graphs,nodes,edges,predicted_bytes,measured_bytes\n";

std::string event_for(const Json& line) {
  std::vector<std::pair<std::string, double>> scalars;
  for (const auto& [key, value] : line.items()) {
    if (key != "epoch" && value.is_number()) scalars.emplace_back(key, value);
  }
  return event_record(line.at("epoch"), scalars);
}

std::string of_head(const DecisionReport& decision, const std::string& key) {
  return decision.head.empty() ? key : decision.head + "_" + key;
}

/// Without a last line that a crash has cut short.
std::vector<std::string> whole_lines(const fs::path& file) {
  std::vector<std::string> lines = split_text(fs::exists(file) ? open_file(file)->read_all() : "", '\n');
  if (!lines.empty()) lines.pop_back();
  return lines;
}

/// A running TensorBoard keeps the file open at its place, so it is cut and never replaced. Records that are written
/// again are as long as before, so that place is still the start of one.
void rewind_events(const fs::path& file, const std::string& events) {
  std::error_code absent;
  const uintmax_t bytes = fs::file_size(file, absent);
  const size_t kept = absent || bytes < events.size() ? 0 : events.size();
  fs::resize_file(file, kept, absent);
  append_bytes(file, std::string_view(events).substr(kept));
}

}  // namespace

void write_summary(const fs::path& directory, const std::vector<Summary>& summaries,
                   const std::vector<Summary>& without_edges) {
  std::vector<Scores> runs;
  for (const Summary& summary : summaries) {
    Scores& scores = runs.emplace_back();
    scores.push_back({"best_epoch", static_cast<double>(summary.best_epoch)});
    for (const Score& score : summary.val) scores.push_back({"val_" + score.name, score.value});
    for (const Score& score : summary.test) scores.push_back({"test_" + score.name, score.value});
    for (const Yardstick& own : summary.yardsticks) {
      if (own.baseline.empty()) continue;
      if (!summary.val.empty()) scores.push_back({fmt::format("val_{}_{}", own.baseline, own.metric), own.val});
      if (!summary.test.empty()) scores.push_back({fmt::format("test_{}_{}", own.baseline, own.metric), own.test});
    }
    for (const DecisionReport& own : summary.decisions) scores.push_back({of_head(own, "threshold"), own.threshold});
  }
  const Summary& first = summaries.front();
  Json json;
  for (const Score& score : mean_and_deviation(runs)) json[score.name] = score.value;
  for (const Verdict& own : verdicts_of(summaries, without_edges)) {
    json[fmt::format("{}_{}_low", own.part, own.metric)] = own.low;
    json[fmt::format("{}_{}_high", own.part, own.metric)] = own.high;
    if (own.without_edges) json[fmt::format("{}_without_edges_{}", own.part, own.metric)] = *own.without_edges;
  }
  for (size_t i = 0; i < first.decisions.size(); ++i) {
    const DecisionReport& own = first.decisions[i];
    if (!own.positive_class.empty()) json[of_head(own, "positive_class")] = own.positive_class;
    if (std::ranges::any_of(
            summaries, [&](const Summary& run) { return run.decisions.at(i).positive_class != own.positive_class; }))
      warn("the rarer class is not the same in all runs, so their positive classes differ. Name one in data.positive.");
  }
  if (summaries.size() == 1) json["best_epoch"] = first.best_epoch;
  if (summaries.size() > 1) json["runs"] = summaries.size();
  json["parameters"] = first.parameters;
  if (first.cut_tokens > 0) json["cut_tokens"] = first.cut_tokens;
  json["device"] = first.device;
  json["kernels"] = first.kernels;
  if (first.ranks > 1) json["ranks"] = first.ranks;
  if (first.budget_bytes) {
    json["budget_bytes"] = *std::ranges::max(summaries, {}, &Summary::budget_bytes).budget_bytes;
    json["peak_bytes"] = *std::ranges::max(summaries, {}, &Summary::peak_bytes).peak_bytes;
  }
  json["exact"] = std::ranges::all_of(summaries, &Summary::exact);
  write_atomically(directory / run_file::summary, {to_text(json), "\n"});
}

void RunWriter::on_start(const Trainer& trainer) {
  const EpochReport& reached = job_of(trainer).position.epoch;
  if (reached.epoch > 1 || reached.steps > 0) return rewind(trainer);
  start_run_directory(directory_, trainer.config());
  trainer.data().schema.save(directory_ / run_file::schema);
  append_bytes(directory_ / run_file::events, event_file_header());
  if (trainer.config().memory.trace) append_bytes(directory_ / run_file::memory_trace, trace_header);
}

void RunWriter::rewind(const Trainer& trainer) {
  const Job& job = job_of(trainer);
  const EpochReport& reached = job.position.epoch;
  reopen_run_directory(directory_, trainer.config());
  job.data.schema.save(directory_ / run_file::schema);  // without the decision of an earlier end
  if (job.best->report().epoch > 0) save_safetensors(directory_ / run_file::weights, job.best->weights());
  std::string metrics;
  std::string events = event_file_header();
  for (const std::string& text : whole_lines(directory_ / run_file::metrics)) {
    const Json line = Json::parse(text, nullptr, /*allow_exceptions=*/false);
    if (!line.is_object() || line.value("epoch", reached.epoch) >= reached.epoch) continue;
    metrics += text + "\n";
    events += event_for(line);
  }
  write_atomically(directory_ / run_file::metrics, {metrics});
  rewind_events(directory_ / run_file::events, events);

  if (!trainer.config().memory.trace) return;
  std::string trace;
  for (const std::string& text : whole_lines(directory_ / run_file::memory_trace)) {
    const std::vector<std::string> cells = split_text(text, ',');
    const std::optional<int64_t> epoch = cells.size() > 1 ? parse_integer(cells[0]) : std::nullopt;
    if (epoch && std::pair(*epoch, parse_integer(cells[1]).value_or(0)) <= std::pair(reached.epoch, reached.steps))
      trace += text + "\n";
  }
  write_atomically(directory_ / run_file::memory_trace, {trace_header, trace});
}

void RunWriter::on_step(const Trainer& trainer, const StepReport& report) {
  if (!trainer.config().memory.trace) return;
  for (const PackReport& pack : report.result.packs) {
    trace_ += fmt::format("{},{},{},{},{},{},{}\n", report.epoch, report.step, pack.size.graphs, pack.size.nodes,
                          pack.size.edges, pack.predicted_bytes, pack.measured_bytes);
  }
}

void RunWriter::write_trace() {
  if (!trace_.empty()) append_bytes(directory_ / run_file::memory_trace, std::exchange(trace_, {}));
}

void RunWriter::sync() {
  write_trace();
  sync_to_disk(directory_ / run_file::metrics);
}

void RunWriter::on_epoch(const Trainer& trainer, const EpochReport& report) {
  if (report.is_best) save_safetensors(directory_ / run_file::weights, job_of(trainer).best->weights());
  Json line = {{"epoch", report.epoch}, {"train_loss", report.train_loss}};
  for (const Score& score : report.val) line["val_" + score.name] = score.value;
  line.update({{"lr_factor", report.lr_factor},
               {"train_seconds", report.train_seconds},
               {"steps", report.steps},
               {"packs", report.packs},
               {"max_pack_nodes", report.max_pack_nodes},
               {"max_pack_edges", report.max_pack_edges},
               {"peak_bytes", report.peak_bytes ? Json(*report.peak_bytes) : Json()},
               {"rss_bytes", report.rss_bytes},
               {"retries", report.retries},
               {"skipped", report.skipped}});
  append_line(directory_ / run_file::metrics, line.dump());
  append_bytes(directory_ / run_file::events, event_for(line));
  write_trace();
}

void RunWriter::on_finish(const Trainer& trainer, const Summary& summary) {
  if (!summary.decisions.empty()) trainer.data().schema.save(directory_ / run_file::schema);
  write_summary(directory_, {summary});
}

}  // namespace graphfit
