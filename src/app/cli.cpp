#include "graphfit/app/cli.h"

#include <unistd.h>

#include <CLI/CLI.hpp>
#include <csignal>
#include <iostream>

#include "app/doctor.h"
#include "app/explain/presentation.h"
#include "app/init/first_config.h"
#include "app/inspect.h"
#include "app/plan_report.h"
#include "app/prediction_table.h"
#include "app/progress.h"
#include "app/report/report.h"
#include "app/run_directory.h"
#include "app/signals.h"
#include "app/work_progress.h"
#include "app/yaml.h"
#include "core/build_info.h"
#include "core/cores.h"
#include "core/fail.h"
#include "core/muted_warnings.h"
#include "core/text.h"
#include "data/catalogue/catalogue.h"
#include "data/columns/columns.h"
#include "data/load.h"
#include "graphfit/app/config_file.h"
#include "graphfit/app/predict.h"
#include "graphfit/data/convert.h"
#include "graphfit/memory/arena.h"
#include "graphfit/ranks/ranks.h"
#include "io/byte_stream.h"
#include "io/output_file.h"
#include "io/parquet_files.h"
#include "train/loading.h"

namespace graphfit {
namespace {

enum ExitStatus : int { done = 0, failed = 1, bad_input = 2, does_not_fit = 3 };

struct Arguments {
  std::string path;
  std::vector<std::string> rest;
  std::optional<std::string> target;
  std::string data;
  std::string output;
  PredictOptions predict;
  ExplainOptions explain;
  std::string directory;
  bool undirected = false;
  bool json = false;
  bool overwrite = false;
  bool resume = false;
  bool profile = false;
  bool compare = false;
  std::string threshold;
};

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

/// From a config, or from DATA and overrides of how it is read. `name=NCI1` stands for a published dataset.
DataOptions data_options(const Arguments& arguments, const Registry& registry) {
  const std::filesystem::path path = arguments.path;
  if (const std::string ending = lower_case(path.extension().string()); ending == ".yaml" || ending == ".yml")
    return load_config(path, arguments.rest, registry).data;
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

void inspect_command(const Arguments& arguments, const Registry& registry) {
  const DataOptions options = data_options(arguments, registry);
  const Loading loading;
  Dataset dataset = load_lean_dataset(options);
  if (options.adjacency.empty()) check_named_columns(dataset, options);
  std::erase_if(dataset.columns, [&](const Column& column) { return is_among(column.name, options.exclude); });
  const Json report = inspect(dataset, arguments.target.value_or(options.target.front()));
  std::cout << (arguments.json ? to_text(report) + "\n" : format_inspection(report));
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

void check_standard_output() {
  if (!std::cout) fail<Error>("the result cannot be written to standard output.");
}

std::function<void(const Predictions&)> print_parts() {
  return [is_first = true, is_terminal = isatty(STDOUT_FILENO) != 0](const Predictions& part) mutable {
    std::string text;
    append_csv(text, part, /*with_header=*/std::exchange(is_first, false));
    std::cout << (is_terminal ? printable(text) : text);
    check_standard_output();
  };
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

void list_datasets() {
  std::cout << "datasets:  # for data.name; any other TU set goes by tu/NAME\n";
  for (const PublishedDataset& published : catalogue())
    std::cout << "  " << published.name << ": \"" << published.citation << "\"\n";
}

void convert_command(const Arguments& arguments, const Registry& registry) {
  const Loading loading;
  if (arguments.rest.empty()) {
    convert(arguments.path, arguments.directory,
            {.undirected = arguments.undirected, .readers = registry.all<Reader>()});
  } else {
    Dataset dataset = load_dataset(data_options(arguments, registry));
    if (arguments.undirected) dataset.graph = make_undirected(dataset.graph);
    convert(dataset, arguments.directory);
  }
  const Graph graph = read_dataset(arguments.directory).graph;
  std::cerr << fmt::format("{} and {} are in {}\n", counted(graph.num_nodes(), "node"),
                           counted(graph.num_edges(), "edge"), arguments.directory);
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

void add_commands(CLI::App& app, Arguments& arguments, const Registry& registry) {
  const auto add = [&](const char* name, const char* summary, const auto& run) {
    return app.add_subcommand(name, summary)->callback([&arguments, &registry, run] { run(arguments, registry); });
  };
  // CLI11 would split a value such as [a,b] into words, so the words after the first are taken as they are.
  const auto take_rest = [&](CLI::App* command, const char* help) {
    command->allow_extras()->footer(help)->parse_complete_callback([&arguments, command] {
      arguments.rest = command->remaining();
      for (const std::string& word : arguments.rest) {
        if (word.starts_with('-'))
          fail("{} has no option {}. See graphfit {} --help.", command->get_name(), word, command->get_name());
      }
    });
  };

  CLI::App* command = add("train", "Train the model that a config describes", train_command);
  command->add_option("CONFIG", arguments.path, "A YAML file")->required();
  command->add_flag("--overwrite", arguments.overwrite, "Replace an earlier run in the output folder");
  command->add_flag("--resume", arguments.resume, "Go on from the run's latest checkpoint, or start if there is none");
  command->add_flag("--profile", arguments.profile, "Show where the time went");
  command->add_flag("--compare", arguments.compare, "Also train without edges, to show what the graph earns");
  take_rest(command, "After CONFIG come overrides, such as model.layers.0.width=32.");

  command = add("plan", "Show where the bytes will go, and train nothing", plan_command);
  command->add_option("CONFIG", arguments.path, "A YAML file")->required();
  command->add_flag("--json", arguments.json, "Print JSON");
  take_rest(command, "After CONFIG come overrides, such as memory.budget=2GiB.");

  command = add("evaluate", "Score a run's best weights", evaluate_command);
  command->add_option("RUN_DIR", arguments.path, "A folder that train wrote")->required();
  take_rest(command, "After RUN_DIR may come DATA, other labelled data, and then overrides such as device=cpu.");

  command = add("inspect", "Count and describe a dataset", inspect_command);
  command->add_option("DATA", arguments.path, "A file or folder, or a config that names one")->required();
  command->add_option("--target", arguments.target, "The column of classes; by default label");
  command->add_flag("--json", arguments.json, "Print JSON");
  take_rest(command,
            "DATA may also be name=NCI1, for a published dataset. After it come overrides, such as data.format=gml.");

  command = add("init", "Write a first config for a dataset", init_command);
  command->add_option("DATA", arguments.path, "A file or folder, or name=NCI1 for a published dataset")->required();
  command->add_option("--target", arguments.target, "The column to predict; by default it is guessed");
  command->add_option("-o,--output", arguments.output, "A file, in place of standard output");
  command->add_flag("--overwrite", arguments.overwrite, "Replace that file");
  take_rest(command, "After DATA come overrides of how it is read, such as data.format=edge_list.");

  command = add("predict", "Apply a run to data that needs no labels", predict_command);
  command->add_option("RUN_DIR", arguments.path, "A folder that train wrote")->required();
  command->add_option("DATA", arguments.data, "A file or folder with the columns that the run read")->required();
  command->add_option("-o,--output", arguments.output,
                      "A .csv or .parquet file, or a .npy file for embeddings; by default standard output");
  command->add_flag("--overwrite", arguments.overwrite, "Replace a file that holds something else");
  command->add_flag("--embeddings", arguments.predict.embeddings, "Embeddings in place of predictions");
  command->add_option("--head", arguments.predict.head, "Which of the config's heads to predict with");
  command->add_option("--split", arguments.predict.split, "Only train, val or test, as the run split the data");
  command->add_option("--pairs", arguments.predict.pairs,
                      "In a task on links or edges, a table of source and target to score");
  command->add_option("--threshold", arguments.threshold,
                      "For two classes or links: a probability, or validation for the one that the run chose");
  command->add_option("--max-length", arguments.predict.max_length, "The most tokens that a decoder writes")
      ->capture_default_str();
  take_rest(command, "After DATA come overrides, such as memory.budget=1GiB.");

  command = add("explain", "Show the features, nodes and edges behind one prediction", explain_command);
  command->add_option("RUN_DIR", arguments.path, "A folder that train wrote")->required();
  command->add_option("DATA", arguments.data, "A file or folder with the columns that the run read")->required();
  command->add_option("--id", arguments.explain.id, "The node or graph; GRAPH/NODE for a node of a collection")
      ->required();
  command->add_option("--for", arguments.explain.output, "A class or target; by default the predicted class");
  command->add_option("--head", arguments.explain.head, "Which of the config's heads to explain");
  command->add_option("-o,--output", arguments.output, "Also write a page with a picture, such as why.html");
  command->add_flag("--overwrite", arguments.overwrite, "Replace that file");
  command->add_flag("--json", arguments.json, "Print JSON, with every feature, node and edge");
  take_rest(command, "After DATA come overrides, such as memory.budget=1GiB.");

  command = add("convert", "Write a dataset that opens at once and need not fit in memory", convert_command);
  command->add_option("DATA", arguments.path, "A folder with features.npy and an edge list, or any other dataset")
      ->required();
  command->add_option("DIR", arguments.directory, "A new folder")->required();
  command->add_flag("--undirected", arguments.undirected, "Add the reverse edges that are missing");
  take_rest(command, "After DIR come overrides of how DATA is read, such as data.edges=pairs.csv.");

  add("doctor", "Show the build, the devices, their free memory and who holds the rest", doctor_command)
      ->add_flag("--json", arguments.json, "Print JSON");
  add("list", "List the parts that a config can name, with their options", list_command)
      ->add_option("KIND", arguments.path, "Such as layer, sampler or dataset");
}

int parse_and_run(int argc, const char* const* argv, const Registry& registry) {
  CLI::App app("Trains graph neural networks inside a memory budget.", "graphfit");
  app.set_version_flag("--version", fmt::format("graphfit {}", build_info::version));
  app.require_subcommand(1);
  Arguments arguments;
  add_commands(app, arguments, registry);

  std::vector<std::string> commands;
  for (const CLI::App* command : app.get_subcommands({})) commands.push_back(command->get_name());
  if (argc < 2) {
    std::cerr << app.help();
    return bad_input;
  }
  if (argv[1][0] != '-' && std::ranges::find(commands, argv[1]) == commands.end()) {
    fail("unknown command {}. {}", excerpt(argv[1]), suggest(argv[1], commands));
  }
  if (Ranks::count() > 1 && argv[1] != std::string_view("train"))
    fail("only train runs on several ranks. Run {} without mpirun or srun.", argv[1]);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? done : bad_input;
  }
  std::cout.flush();
  check_standard_output();
  return done;
}

int report_error(std::string_view message, ExitStatus status) {
  Ranks::report_error(message, status);
  return status;
}

}  // namespace

int run_cli(int argc, const char* const* argv, const Registry& registry) {
  std::optional<Ranks> ranks;  // it outlives the report of an error
  try {
    if (Ranks::count() == 1) ranks.emplace();
    fit_threads_to_cores();
    install_arena();
    std::signal(SIGXFSZ, SIG_IGN);  // the write then fails, with a message
    // This is the whole program, and no job. oneDNN sizes these once, and under bfloat16 keeps a kernel for each shape.
    for (const char* cache : {"ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"}) setenv(cache, "32", 0);
    if (Ranks::own() == 0)
      set_progress_handler(work_progress(std::cerr, terminal_columns()));
    else
      set_warning_handler({});  // they would repeat rank 0's

    return parse_and_run(argc, argv, registry);
  } catch (const InputError& error) {
    return report_error(error.what(), bad_input);
  } catch (const DoesNotFit& error) {
    return report_error(error.what(), does_not_fit);
  } catch (const c10::Error& error) {
    return report_error(error.what_without_backtrace(), is_out_of_memory(error) ? does_not_fit : failed);
  } catch (const std::exception& error) {
    return report_error(error.what(), is_out_of_memory(error) ? does_not_fit : failed);
  }
}

}  // namespace graphfit
