#include "app/commands.h"

#include <unistd.h>

#include <csignal>
#include <iostream>

#include "app/doctor.h"
#include "app/explain/presentation.h"
#include "app/init/first_config.h"
#include "app/init/related_choices.h"
#include "app/inspect.h"
#include "app/plan_report.h"
#include "app/prediction_table.h"
#include "app/progress.h"
#include "app/report/report.h"
#include "app/run_directory.h"
#include "app/signals.h"
#include "app/yaml.h"
#include "core/fail.h"
#include "core/muted_warnings.h"
#include "core/text.h"
#include "data/catalogue/catalogue.h"
#include "data/columns/columns.h"
#include "data/load.h"
#include "data/related/related_data.h"
#include "graphfit/app/config_file.h"
#include "graphfit/app/predict.h"
#include "graphfit/data/convert.h"
#include "graphfit/ranks/ranks.h"
#include "io/byte_stream.h"
#include "io/output_file.h"
#include "io/parquet_files.h"
#include "train/loading.h"

namespace graphfit::cli {
namespace {

bool is_config(const std::filesystem::path& path) { return is_among(path.extension().string(), {".yaml", ".yml"}); }

/// From a config, or from DATA and overrides of how it is read. `name=NCI1` stands for a published dataset.
DataOptions data_options(const Arguments& arguments, const Registry& registry) {
  const std::filesystem::path path = arguments.path;
  if (is_config(path)) return load_config(path, arguments.rest, registry).data;
  std::vector<std::string> overrides = arguments.rest;
  for (const std::string& assignment : overrides) {
    if (!assignment.starts_with("data."))
      fail("after DATA come overrides such as data.format=edge_list, but got {}.", excerpt(assignment));
  }
  const bool is_name = arguments.path.starts_with("name=");
  overrides.insert(overrides.begin(), is_name ? "data." + arguments.path : "data.path=.");
  DataOptions options = parse_config("{data: {}, task: node_classification, model: {}}", overrides, registry).data;
  if (!is_name) options.path = path;
  return options;
}

void check_output(const std::filesystem::path& file) {
  if (std::filesystem::is_directory(file)) fail("-o: {} is a folder. Name a file.", file.string());
  if (file.has_parent_path() && !std::filesystem::is_directory(file.parent_path()))
    fail("-o: there is no folder {}.", file.parent_path().string());
}

void check_new_output(const Arguments& arguments) {
  check_output(arguments.output);
  if (std::filesystem::exists(arguments.output) && !arguments.overwrite)
    fail("-o: {} is there already. Name another file, or replace it with --overwrite.", arguments.output);
}

bool holds_predictions(std::filesystem::path file) {
  if (file.extension() == ".npy") return std::filesystem::exists(file.replace_extension(".ids.csv"));
  if (has_parquet_name(file)) {
    const std::vector<std::string> header =
        tried([&] { return read_parquet(file, 1).header(); }).value_or(std::vector<std::string>());
    return header.size() > 1 && header[0] == "id" &&
           (header[1].starts_with("prediction") || header[1] == "embedding_0");
  }
  std::string start(16, ' ');
  return open_file(file)->read(start) == 0 || start.starts_with("id,prediction") || start.starts_with("id,embedding_0");
}

std::function<void(const Predictions&)> print_parts() {
  return [is_first = true, is_terminal = isatty(STDOUT_FILENO) != 0](const Predictions& part) mutable {
    std::string text;
    append_csv(text, part, /*with_header=*/std::exchange(is_first, false));
    std::cout << (is_terminal ? printable(text) : text);
    check_standard_output();
  };
}

void list_datasets() {
  std::cout << "datasets:  # for data.name; any other TU set goes by tu/NAME\n";
  for (const PublishedDataset& published : catalogue())
    std::cout << "  " << published.name << ": \"" << published.citation << "\"\n";
}

}  // namespace

void train_command(const Arguments& arguments, const Registry& registry) {
  std::signal(SIGPIPE, SIG_IGN);  // for good, so that the report of an error cannot change the exit status
  const std::filesystem::path file = arguments.path;
  const RunResult result = train(load_config(file, arguments.rest, registry), {.name = file.stem(),
                                                                               .overwrite = arguments.overwrite,
                                                                               .resume = arguments.resume,
                                                                               .profile = arguments.profile,
                                                                               .stop_on_signals = true,
                                                                               .compare = arguments.compare});
  if (Ranks::own() > 0) return;
  std::cerr << "the run is in " << result.directory.string() << '\n';
  std::cout << open_file(result.directory / run_file::summary)->read_all() << std::flush;
  if (!std::cout && errno == EPIPE) std::cout.clear();  // nobody listens, and the run directory has it all
}

void plan_command(const Arguments& arguments, const Registry& registry) {
  const Plan found = plan(load_config(arguments.path, arguments.rest, registry));
  std::cout << (arguments.json ? to_text(plan_to_json(found)) + "\n" : printable(format_plan(found))) << std::flush;
  if (!found.refusal.empty()) throw DoesNotFit(found.refusal);
}

void doctor_command(const Arguments& arguments, const Registry& /*registry*/) {
  const Json report = examine(find_gpus());
  std::cout << (arguments.json ? to_text(report) + "\n" : format_examination(report));
}

void evaluate_command(const Arguments& arguments, const Registry& registry) {
  std::vector<std::string> rest = arguments.rest;
  std::optional<std::filesystem::path> data;
  if (std::error_code absent;
      !rest.empty() && (rest[0].find('=') == std::string::npos || std::filesystem::exists(rest[0], absent))) {
    data = rest[0];
    rest.erase(rest.begin());
  }
  Json json = Json::object();
  for (const Score& score : evaluate_run(arguments.path, data, rest, registry)) json[score.name] = score.value;
  std::cout << to_text(json) << '\n';
}

void inspect_command(const Arguments& arguments, const Registry& registry) {
  DataOptions options = data_options(arguments, registry);
  const Loading loading;
  std::map<std::string, std::string> reasons;
  choose_database(options, reasons);
  Dataset dataset = load_lean_dataset(options);
  if (options.adjacency.empty() && !dataset.related) check_named_columns(dataset, options);
  std::erase_if(dataset.columns, [&](const Column& column) { return is_among(column.name, options.exclude); });
  const Json report = inspect(dataset, arguments.target.value_or(options.target.front()));
  std::cout << (arguments.json ? to_text(report) + "\n" : format_inspection(report));
}

void init_command(const Arguments& arguments, const Registry& registry) {
  check_new_output(arguments);
  const Loading loading;
  const std::string config = first_config(data_options(arguments, registry), arguments.target);
  if (arguments.output.empty()) {
    std::cout << config;
    return;
  }
  write_atomically(arguments.output, {config});
  std::cerr << "now run: graphfit train " << arguments.output << '\n';
}

void check_standard_output() {
  if (!std::cout) fail<Error>("the result cannot be written to standard output.");
}

void predict_command(const Arguments& arguments, const Registry& registry) {
  const std::filesystem::path output = arguments.output;
  check_output(output);
  if (std::filesystem::is_regular_file(output) && !arguments.overwrite && !holds_predictions(output))
    fail("-o: {} holds something other than predictions. Name another file, or replace it with --overwrite.",
         arguments.output);
  PredictOptions options = arguments.predict;
  options.overrides = arguments.rest;
  if (!arguments.threshold.empty()) options.overrides.push_back("threshold=" + arguments.threshold);
  options.embeddings |= output.extension() == ".npy";
  if (output.empty()) return predict_in_parts(arguments.path, arguments.data, print_parts(), options, registry);
  PredictionWriter writer(output);
  std::optional<StopSignals> signals;  // once there is something to remove
  StopSignals::forget();
  const auto append = [&](const Predictions& part) {
    if (!signals) signals.emplace();
    if (StopSignals::have_come()) fail<Error>("stopped by a signal. Nothing was written to {}.", arguments.output);
    writer.append(part);
  };
  predict_in_parts(arguments.path, arguments.data, append, options, registry);
  writer.finish();
  std::cerr << fmt::format("{} in {}\n", counted(writer.rows(), "row"), arguments.output);
}

void explain_command(const Arguments& arguments, const Registry& registry) {
  check_new_output(arguments);
  ExplainOptions options = arguments.explain;
  options.overrides = arguments.rest;
  const Explanation found = explain(arguments.path, arguments.data, options, registry);
  if (!arguments.output.empty()) write_atomically(arguments.output, {as_page(found.id, draw_explanation(found))});
  std::cout << (arguments.json ? to_text(explanation_to_json(found)) + "\n" : format_explanation(found));
}

void convert_command(const Arguments& arguments, const Registry& registry) {
  const Loading loading;
  if (arguments.rest.empty() && !is_config(arguments.path)) {
    convert(arguments.path, arguments.directory,
            {.undirected = arguments.undirected, .readers = registry.all<Reader>()});
  } else {
    Dataset dataset = load_dataset(data_options(arguments, registry));
    if (arguments.undirected) dataset.graph = make_undirected(dataset.graph);
    convert(dataset, arguments.directory);
  }
  const Dataset written = read_dataset(arguments.directory);
  std::cerr << fmt::format(
      "{} and {} are in {}\n",
      written.related ? counted(std::ssize(written.related->tables), "table")
                      : counted(written.graph.num_nodes(), "node"),
      written.related ? counted(written.graph.num_nodes(), "question") : counted(written.graph.num_edges(), "edge"),
      arguments.directory);
}

void list_command(const Arguments& arguments, const Registry& registry) {
  if (arguments.path == "dataset" || arguments.path == "datasets") return list_datasets();
  std::vector<std::string> kinds = registry.kinds();
  if (!arguments.path.empty()) {
    const auto named = std::ranges::find_if(kinds, [&](const std::string& kind) {
      return arguments.path == kind || arguments.path == kind + "s" || arguments.path == kind + "es";
    });
    if (named == kinds.end()) fail("unknown kind {}. {}", excerpt(arguments.path), suggest(arguments.path, kinds));
    kinds = {*named};
  }
  for (const std::string& kind : kinds) {
    std::cout << kind << ':';
    if (kind == Stage::kind_name) std::cout << "  # each also takes width and repeat";
    if (kind == Encoder::kind_name)
      std::cout
          << "  # each also takes input, width, tokens, max_length, min_count, vocabulary, tokenizer and word_dropout";
    std::cout << '\n';
    for (const std::string& name : registry.names(kind)) {
      std::cout << "  " << name << ": " << write_yaml(registry.defaults(kind, name), /*one_line=*/true) << '\n';
    }
  }
}

}  // namespace graphfit::cli
