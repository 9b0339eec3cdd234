#include "train/assembly.h"

#include "core/environment.h"
#include "core/fail.h"
#include "data/encoding/transformed.h"
#include "exec/budget/surveyor.h"
#include "graphfit/core/bytes.h"
#include "graphfit/nn/pretrained_encoder.h"
#include "io/scratch.h"
#include "memory/device_memory.h"
#include "memory/device_name.h"
#include "memory/host.h"
#include "nn/model_builder.h"
#include "nn/pieces.h"
#include "nn/stage_precision.h"
#include "sampling/edge_draw.h"
#include "sampling/sampled_questions.h"
#include "train/heads/heads.h"
#include "train/ranking_loss.h"

namespace graphfit {
namespace {

std::shared_ptr<Loss> checked_loss(const Recipe<Loss>& chosen, const Schema& schema) {
  auto loss = chosen.make(schema);
  if (loss->suits(schema.task->kind())) return loss;
  fail("{}loss: {} does not suit {}. Leave the key out for {}{}.",
       schema.head_name.empty() ? "" : "the head " + schema.head_name + ": ", chosen.name(), schema.task.name(),
       schema.task->default_loss().name(), loss->suits(TargetKind::none) ? ", or set task to contrastive" : "");
}

/// One, or one for each head.
std::vector<std::shared_ptr<Loss>> make_losses(const Config& config, const Schema& schema) {
  if (config.heads.empty()) return {checked_loss(config.loss, schema)};
  std::vector<std::shared_ptr<Loss>> losses;
  losses.reserve(config.heads.size());
  for (size_t i = 0; i < config.heads.size(); ++i)
    losses.push_back(checked_loss(config.heads[i].loss, schema.heads.at(i)));
  return losses;
}

/// The layer itself would only know that the edges have no types.
void check_types_are_no_target(const Config& config, const Schema& schema) {
  const bool reads_types =
      std::ranges::any_of(config.model.layers, [](const LayerOptions& layer) { return layer.type.name() == "rgcn"; });
  if (reads_types && std::ranges::any_of(schema.targets, is_relation_type)) {
    fail(
        "model.layers: rgcn reads the edge column \"type\", but that is the target here, so no layer may see it. Use "
        "another layer, such as sage.");
  }
}

HeadOrder order_of(const Schema& schema, std::string name, const DataShape& shape) {
  return {std::move(name), shape,
          [task = schema.task](int64_t width, const DataShape& own) { return task->head(width, own); }};
}

/// A pretrained model needs vectors only for the ids that occur: its tokenizer may have added tokens beyond them.
DataShape with_tokens_in_use(const Config& config, const PreparedData& data) {
  DataShape shape = data.shape;
  for (size_t i = 0; i < std::min(shape.sequences.size(), config.model.encoder.size()); ++i) {
    if (config.model.encoder[i].type.options<PretrainedEncoder>() == nullptr || shape.sequences[i].vocabulary == 0)
      continue;
    const Tensor& ids = data.graph.attributes().pools.at(attribute::sequence(i));
    shape.sequences[i].vocabulary = ids.numel() == 0 ? 1 : ids.max().item<int64_t>() + 1;
  }
  return shape;
}

/// Questions to related tables are sampled in every part. Without a fan-out, each sees all that it may.
void sample_all_questions(const Config& config, const Model& model, PreparedData& data) {
  const auto* sampler = config.sampler.options<NeighborSampler>();
  for (auto* part : {&data.train, &data.val, &data.test}) {
    const auto* questions = dynamic_cast<const QuestionExamples*>(part->get());
    if (questions == nullptr) continue;
    if (const std::string reason = why_cannot_sample(model); !reason.empty())
      fail("model: each question sees a sample of the tables, which this model cannot run on, since {}.", reason);
    *part = sample_questions(*questions, sampler != nullptr ? for_hops(sampler->neighbors, model.hops())
                                                            : NeighborOptions{std::vector<int64_t>(model.hops(), -1)});
  }
}

std::shared_ptr<Model> assemble(const Config& config, PreparedData& data,
                                const std::vector<std::shared_ptr<Loss>>& losses) {
  const at::Device device = choose_device_within(config.device, config.memory.budget).device;
  memory_of(device);  // a GPU's allocator takes its settings before its first tensor
  check_types_are_no_target(config, data.schema);
  auto model = std::make_shared<Model>(make_parts(config, data));
  for (size_t i = 0; i < losses.size(); ++i) {
    if (const auto module = std::dynamic_pointer_cast<torch::nn::Module>(losses[i]))
      model->register_module(config.heads.empty() ? "loss" : "loss_" + config.heads[i].name, module);
  }
  model->to(device);
  model->set_bfloat16(config.train.precision == Precision::bfloat16);
  if (device.is_cpu() && detail::StagePrecision(*model).has_autocast() &&
      !environment("ONEDNN_PRIMITIVE_CACHE_CAPACITY")) {
    warn(
        "under bfloat16, oneDNN keeps a kernel for each shape, outside the budget. To bound that, start the program "
        "with ONEDNN_PRIMITIVE_CACHE_CAPACITY=32 and LRU_CACHE_CAPACITY=32, as the command line does.");
  }
  if (config.train.precision == Precision::float64) {
    // Module::to would also turn integer buffers into floats.
    for (const auto& [name, tensor] : weights_of(*model)) {
      if (!tensor.is_floating_point()) continue;
      const Tensor own = tensor.detach();
      tensor.set_data(is_outside_budget(own) ? empty_for_scattered_rows(own.sizes(), at::kDouble).copy_(own)
                                             : own.to(at::kDouble));
    }
  }
  if (std::ranges::all_of(std::span(model->stages()).first(model->stages().size() - (data.shape.ranking ? 1 : 0)),
                          [](const auto& stage) { return stage->reach() == Reach::row; })) {
    for (auto* part : {&data.train, &data.val, &data.test}) {
      if (auto alone = (*part)->without_edges()) *part = std::move(alone);
    }
  }
  sample_all_questions(config, *model, data);
  return model;
}

}  // namespace

Headroom headroom_on(at::Device device, const BudgetSize& budget) {
  const DeviceMemory* memory = memory_of(device);
  const int64_t available = memory != nullptr ? memory->available() : host_memory().capacity.free;
  if (const auto bytes = budget.bytes(); bytes && *bytes <= available)
    return {std::max(*bytes, Headroom::least_bytes), "memory.budget is " + format_bytes(*bytes)};
  const auto bytes = static_cast<int64_t>(budget.share().value_or(1) * static_cast<double>(available));
  return {std::max(bytes, Headroom::least_bytes), fmt::format("{} has {} to give", device.str(), format_bytes(bytes))};
}

ModelParts make_parts(const Config& config, const PreparedData& data) {
  std::vector<HeadOrder> heads;
  heads.reserve(data.schema.heads.size() + 1);
  for (const Schema& head : data.schema.heads)
    heads.push_back(order_of(head, head.head_name, with_outputs(data.shape, head)));
  if (heads.empty()) heads.push_back(order_of(data.schema, HeadOrder().name, data.shape));
  return build_parts(config.model, with_tokens_in_use(config, data), config.seed[0], std::move(heads));
}

std::shared_ptr<JobEnvironment> environment_of(const Config& config) {
  auto job = std::make_shared<JobEnvironment>();
  // A GPU's budget says nothing of the host.
  const bool is_on_cpu = choose_device_within(config.device, config.memory.budget).device.is_cpu();
  job->headroom = headroom_on(at::kCPU, is_on_cpu ? config.memory.budget : BudgetSize());
  job->deterministic = config.train.deterministic;
  job->tf32 = config.train.precision == Precision::tf32 && !is_on_cpu;
  return job;
}

DataOptions with_columns_of_losses(const Config& config, const Schema& schema) {
  DataOptions options = config.data;
  const GeneratorGuard restores_generator(at::kCPU);
  for (const auto& loss : make_losses(config, schema))
    std::ranges::copy(loss->columns(), std::back_inserter(options.columns));
  return options;
}

void freeze(const Model& model) {
  for (const Tensor& parameter : model.parameters()) parameter.requires_grad_(false);
}

std::shared_ptr<Model> make_model(const Config& config, PreparedData& data) { return assemble(config, data, {}); }

Executor make_executor(const Config& config, PreparedData& data, bool trains) {
  const auto seed = static_cast<uint64_t>(config.seed[0]);
  std::vector<std::shared_ptr<Loss>> losses;
  {
    const GeneratorGuard restores_generator(at::kCPU);  // a loss may have parameters
    restores_generator.reseed(RandomKey(seed).with("loss").bits());
    losses = make_losses(config, data.schema);
  }
  std::shared_ptr<Model> model = assemble(config, data, losses);
  if (!trains) freeze(*model);
  const at::AutoGradMode with_gradients(trains);
  if (!config.heads.empty()) return {std::move(model), sum_of_heads(config.heads, losses), seed};
  Objective objective = [loss = losses[0]](const Tensor& outputs, const Pack& pack) { return (*loss)(outputs, pack); };
  if (data.shape.ranking) objective = ranking_objective(std::move(objective), *model, config.model.penalty > 0);
  if (losses[0]->reads_whole_step()) return {std::move(model), over_whole_step(objective), seed};
  return {std::move(model), objective, seed};
}

std::optional<Budget> make_budget(Executor& executor, const Workload& workload, const MemoryOptions& options) {
  if (memory_of(executor.device()) == nullptr && options.budget.is_auto()) {
    executor.set_chunking(chunkings_for(workload, executor.model()).front());
    return std::nullopt;
  }
  return Budget(executor, workload, options);
}

Loader make_evaluation_loader(const Config& config, std::shared_ptr<const Examples> examples, std::string_view part,
                              const std::optional<Budget>& budget, std::optional<int64_t> most_at_once) {
  BatchOptions options = config.batch;
  // Each step runs the whole graph again.
  if (examples->level() != Level::graph && !examples->samples_neighbors())
    options.size = most_at_once ? *most_at_once : BatchSize::all();
  Loader loader(std::move(examples), nullptr, options, 0, budget ? budget->evaluation() : nullptr);
  warn_of_skips(loader, part);
  return loader;
}

void warn_of_skips(const Loader& loader, std::string_view part) {
  if (loader.oversized().empty()) return;
  warn(fmt::format("skipping {} of the {} {} {}s as too large, such as {}.", loader.oversized().size(),
                   loader.examples().count(), part, loader.examples().noun(),
                   loader.examples().name(loader.oversized().front())));
}

}  // namespace graphfit
