#include "graphfit/app/cli.h"

#include <unistd.h>

#include <CLI/CLI.hpp>
#include <csignal>
#include <iostream>

#include "app/commands.h"
#include "app/progress.h"
#include "app/work_progress.h"
#include "core/build_info.h"
#include "core/cores.h"
#include "core/fail.h"
#include "core/text.h"
#include "graphfit/memory/arena.h"
#include "graphfit/ranks/ranks.h"
#include "memory/device_memory.h"

namespace graphfit {
namespace {

enum ExitStatus : int { done = 0, failed = 1, bad_input = 2, does_not_fit = 3 };

void add_commands(CLI::App& app, cli::Arguments& arguments, const Registry& registry) {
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

  CLI::App* command = add("train", "Train the model that a config describes", cli::train_command);
  command->add_option("CONFIG", arguments.path, "A YAML file")->required();
  command->add_flag("--overwrite", arguments.overwrite, "Replace an earlier run in the output folder");
  command->add_flag("--resume", arguments.resume, "Go on from the run's latest checkpoint, or start if there is none");
  command->add_flag("--profile", arguments.profile, "Show where the time went");
  command->add_flag("--compare", arguments.compare, "Also train without edges, to show what the graph earns");
  take_rest(command, "After CONFIG come overrides, such as model.layers.0.width=32.");

  command = add("plan", "Show where the bytes will go, and train nothing", cli::plan_command);
  command->add_option("CONFIG", arguments.path, "A YAML file")->required();
  command->add_flag("--json", arguments.json, "Print JSON");
  take_rest(command, "After CONFIG come overrides, such as memory.budget=2GiB.");

  command = add("evaluate", "Score a run's best weights", cli::evaluate_command);
  command->add_option("RUN_DIR", arguments.path, "A folder that train wrote")->required();
  take_rest(command, "After RUN_DIR may come DATA, other labelled data, and then overrides such as device=cpu.");

  command = add("inspect", "Count and describe a dataset", cli::inspect_command);
  command->add_option("DATA", arguments.path, "A file or folder, or a config that names one")->required();
  command->add_option("--target", arguments.target, "The column of classes; by default label");
  command->add_flag("--json", arguments.json, "Print JSON");
  take_rest(command,
            "DATA may also be name=NCI1, for a published dataset. After it come overrides, such as data.format=gml.");

  command = add("init", "Write a first config for a dataset", cli::init_command);
  command->add_option("DATA", arguments.path, "A file or folder, or name=NCI1 for a published dataset")->required();
  command->add_option("--target", arguments.target, "The column to predict; by default it is guessed");
  command->add_option("-o,--output", arguments.output, "A file, in place of standard output");
  command->add_flag("--overwrite", arguments.overwrite, "Replace that file");
  take_rest(command, "After DATA come overrides of how it is read, such as data.format=edge_list.");

  command = add("predict", "Apply a run to data that needs no labels", cli::predict_command);
  command->add_option("RUN_DIR", arguments.path, "A folder that train wrote")->required();
  command->add_option("DATA", arguments.data, "A file or folder with the columns that the run read")->required();
  command->add_option("-o,--output", arguments.output,
                      "A .csv or .parquet file, or a .npy file for embeddings; by default standard output");
  command->add_flag("--overwrite", arguments.overwrite, "Replace a file that holds something else");
  command->add_flag("--embeddings", arguments.predict.embeddings, "Embeddings in place of predictions");
  command->add_option("--head", arguments.predict.head, "Which of the config's heads to predict with");
  command->add_option("--split", arguments.predict.split, "Only train, val or test, as the run split the data");
  command->add_option("--at", arguments.predict.at,
                      "Of related tables: a time at which to ask about each row that exists by then");
  command->add_option("--top", arguments.predict.top,
                      "In a task that ranks, how many new targets each source gets (10)");
  command->add_option("--pairs", arguments.predict.pairs,
                      "In a task on links or edges, a table of source and target to score");
  command->add_option("--threshold", arguments.threshold,
                      "For two classes or links: a probability, or validation for the one that the run chose");
  command->add_option("--max-length", arguments.predict.max_length, "The most tokens that a decoder writes")
      ->capture_default_str();
  take_rest(command, "After DATA come overrides, such as memory.budget=1GiB.");

  command = add("explain", "Show the features, nodes and edges behind one prediction", cli::explain_command);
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

  command = add("convert", "Write a dataset that opens at once and need not fit in memory", cli::convert_command);
  command
      ->add_option("DATA", arguments.path,
                   "A folder with features.npy and an edge list, any other dataset, or a config that names one")
      ->required();
  command->add_option("DIR", arguments.directory, "A new folder")->required();
  command->add_flag("--undirected", arguments.undirected, "Add the reverse edges that are missing");
  take_rest(command, "After DIR come overrides of how DATA is read, such as data.edges=pairs.csv.");

  add("doctor", "Show the build, the devices, their free memory and who holds the rest", cli::doctor_command)
      ->add_flag("--json", arguments.json, "Print JSON");
  add("list", "List the parts that a config can name, with their options", cli::list_command)
      ->add_option("KIND", arguments.path, "Such as layer, sampler or dataset");
}

int parse_and_run(int argc, const char* const* argv, const Registry& registry) {
  CLI::App app("Trains graph neural networks inside a memory budget.", "graphfit");
  app.set_version_flag("--version", fmt::format("graphfit {}", build_info::version));
  app.require_subcommand(1);
  cli::Arguments arguments;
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
  cli::check_standard_output();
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
