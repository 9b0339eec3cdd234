#include "graphfit/app/predict.h"

#include <ATen/ATen.h>

#include <unordered_map>

#include "app/prediction_table.h"
#include "app/stored_run.h"
#include "core/fail.h"
#include "core/tensors.h"
#include "core/text.h"
#include "graphfit/core/progress.h"
#include "graphfit/ranks/ranks.h"
#include "io/csv.h"
#include "nn/model_ending.h"
#include "train/assembly.h"

namespace graphfit {
namespace {

using DatasetSource = std::function<Dataset(StoredRun& run)>;

/// int64 [pairs, 2]
Tensor read_pairs(const std::filesystem::path& path, const Dataset& dataset) {
  const Table table = read_csv(decompressed(open_file(path)));
  const std::array columns{table.require({"source", "src", "from"}), table.require({"target", "dst", "to"})};
  std::unordered_map<std::string, int64_t> node_of;
  for (int64_t node = 0; node < dataset.graph.num_nodes(); ++node) node_of.emplace(dataset.id(Level::node, node), node);
  std::vector<int64_t> ends;
  for (int64_t row = 0; row < table.rows(); ++row) {
    for (const size_t column : columns) {
      const auto found = node_of.find(std::string(table.cell(row, column)));
      if (found == node_of.end())
        fail("{}: names the node {}, which {} does not have.", table.place(row), excerpt(table.cell(row, column)),
             dataset.name);
      ends.push_back(found->second);
    }
  }
  return to_tensor(ends).view({table.rows(), 2});
}

/// As text, no cell can be refused.
void ease_unread_columns(ColumnTypes& types, Schema schema, bool reads_targets) {
  if (!reads_targets) schema.targets.clear();
  types = schema.column_types();
  types["*"] = ColumnType::text;
}

/// From the heap, since what a user asked for is no part of the budget.
Tensor blank_outputs(int64_t rows, int64_t width) {
  const auto values = std::make_shared<std::vector<float>>(rows * width, NAN);
  return at::from_blob(values->data(), {rows, width}, [values](void* /*data*/) {}, at::kFloat);
}

/// float32 [rows, width]
Tensor run_model(const StoredRun& run, Unlabelled& input, int64_t rows, const PredictOptions& options) {
  const Config& config = run.config;
  const auto no_loss = [](const Tensor& outputs, const Pack& /*pack*/) { return LossSum{outputs.new_zeros({}), 1}; };
  const std::shared_ptr<Model> model = make_model(config, input.data);
  load_weights(*model, run.load_weights());
  if (options.embeddings) {
    ModelEnding::give_embeddings(*model);
  } else if (const auto& written = input.data.schema.target_sequence) {
    ModelEnding::give_tokens(*model, written->max_length.value_or(options.max_length));
  }
  Executor executor(model, no_loss);
  const auto budget = make_budget(executor, {.evaluation = {input.data.test}, .batch = config.batch}, config.memory);
  model->encode_frozen(input.data.graph);

  Tensor result;
  int64_t done = 0;
  const Loader loader = make_evaluation_loader(config, input.data.test, "given", budget);
  for (const Step& step : loader.epoch(0)) {
    executor.infer(step, [&](const Tensor& outputs, const Pack& pack) {
      if (!result.defined()) result = blank_outputs(rows, outputs.size(1));
      const Tensor numbers = pack.cpu_targets().flatten();
      const int64_t at_once = (1 << 14) / outputs.size(1) + 1;  // so that a copy stays small
      for (int64_t first = 0; first < outputs.size(0); first += at_once) {
        result.index_copy_(0, numbers.slice(0, first, first + at_once),
                           outputs.slice(0, first, first + at_once).to(at::kCPU, at::kFloat));
      }
      report_progress("predicting", done += outputs.size(0), rows);
    });
  }
  return result;
}

Predictions predict_single(StoredRun run, const DatasetSource& source, const PredictOptions& options) {
  Schema schema = run.load_schema();
  if (schema.task != Task::forecasting) ease_unread_columns(run.config.data.types, schema, options.split.has_value());
  Predictions result;
  Unlabelled input = [&] {
    const Dataset dataset = source(run);
    Unlabelled own = prepare_unlabelled(dataset, run.config.data, std::move(schema),
                                        {options.embeddings, options.split, static_cast<uint64_t>(run.config.seed[0]),
                                         options.pairs.empty() ? Tensor() : read_pairs(options.pairs, dataset)});
    name_rows(result, dataset, own);
    own.rows.reset();
    own.edges.reset();
    return own;
  }();
  const Tensor outputs = run_model(run, input, std::ssize(result.ids), options);
  options.embeddings ? set_embeddings(result, outputs) : set_outputs(result, outputs, input.data.schema);
  return result;
}

Predictions predict_from(const std::filesystem::path& directory, const DatasetSource& source, PredictOptions options,
                         const Registry& registry) {
  if (Ranks::count() > 1) fail("predict runs in one process. Call it in a program that mpirun did not start.");
  if (options.max_length < 1) fail("--max-length: must be at least 1.");
  options.overrides.insert(options.overrides.begin(), "batch.oversize=stream");  // every graph gets an answer
  const StoredRun run(directory, options.overrides, registry);
  const std::vector<std::filesystem::path> inner = run.inner_runs();
  if (options.embeddings && run.config.task == Task::forecasting) fail("a forecasting run gives no embeddings.");
  if (inner.empty()) return predict_single(run, source, options);
  if (options.embeddings || options.split || target_kind(run.config.task) == TargetKind::sequence) {
    fail("{}: holds {} runs, whose {} cannot be averaged. Name one, such as {}.", directory.string(), inner.size(),
         options.embeddings ? "embeddings"
         : options.split    ? "splits"
                            : "texts",
         inner[0].string());
  }
  Predictions mean = predict_single({inner[0], options.overrides, registry}, source, options);
  for (const std::filesystem::path& other : std::span(inner).subspan(1))
    mean.values += predict_single({other, options.overrides, registry}, source, options).values;
  mean.values /= std::ssize(inner);
  choose_labels(mean, target_kind(run.config.task));
  return mean;
}

}  // namespace

Predictions predict(const std::filesystem::path& run, const std::filesystem::path& data, const PredictOptions& options,
                    const Registry& registry) {
  const auto read = [&](StoredRun& stored) {
    stored.read_from(data);
    return load_dataset(stored.config.data);
  };
  return predict_from(run, read, options, registry);
}

Predictions predict(const std::filesystem::path& run, const Dataset& dataset, const PredictOptions& options,
                    const Registry& registry) {
  return predict_from(run, [&](StoredRun& /*stored*/) { return dataset; }, options, registry);
}

}  // namespace graphfit
