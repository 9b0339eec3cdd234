#include "app/explain/explanation.h"

#include <ATen/ATen.h>

#include "app/explain/integrated_gradients.h"
#include "app/trained_run.h"
#include "core/fail.h"
#include "core/muted_warnings.h"
#include "core/tensors.h"
#include "core/text.h"
#include "data/encoding/encoding.h"
#include "data/load.h"
#include "data/preparation/task_rules.h"
#include "graph/storage.h"
#include "graphfit/nn/pretrained_encoder.h"
#include "memory/device_memory.h"
#include "train/assembly.h"

namespace graphfit {
namespace {

using Parts = std::vector<Explanation::Part>;

/// The features of a level in the model's order.
struct InputColumns {
  std::vector<std::pair<std::string, int64_t>> numeric;  // with their widths
  std::vector<std::string> categorical;
  std::vector<float> usual;

  InputColumns(const Trained& run, Level level) {
    for (const Schema::Feature& feature : run.schema.features) {
      if (feature.column.level != level) continue;
      if (feature.column.type == ColumnType::time) {
        numeric.emplace_back(feature.column.name, 1 + 4 * std::ssize(feature.cycles));
      } else if (feature.column.type == ColumnType::numeric) {
        numeric.emplace_back(feature.column.name, std::ssize(feature.means) + (feature.flags_blanks ? 1 : 0));
        for (const double mean : feature.means) usual.push_back(static_cast<float>(mean - feature.origin));
      } else {
        categorical.push_back(feature.column.name);
      }
      size_t width = 0;
      for (const auto& column : numeric) width += column.second;
      usual.resize(width);
    }
    if (!run.config.data.transforms.empty()) usual.clear();  // they may have moved the means, most often to 0
  }

  /// `values` is [width]. A column among the `vectors` has a part for each component, such as "x[3]".
  void add_numeric(Parts& parts, const Tensor& values, const std::vector<std::string>& vectors) const {
    int64_t first = 0;
    for (const auto& [name, width] : numeric) {
      const Tensor own = values.slice(0, first, first + width);
      first += width;
      if (std::ranges::count(vectors, name) == 0) parts.push_back({name, own.sum().item<double>()});
      for (int64_t i = 0; std::ranges::count(vectors, name) > 0 && i < own.numel(); ++i)
        parts.push_back({fmt::format("{}[{}]", name, i), own[i].item<double>()});
    }
    if (first < values.numel()) parts.push_back({"data.transforms", values.slice(0, first).sum().item<double>()});
  }
};

Parts by_column(const Trained& run, const Attributions& found) {
  std::vector<std::string> vectors;
  for (const Schema::Feature& feature : run.schema.features) {
    if (feature.column.type == ColumnType::numeric && feature.means.size() > 1) vectors.push_back(feature.column.name);
  }
  Parts parts;
  const InputColumns of_nodes(run, Level::node);
  of_nodes.add_numeric(parts, found.numeric.sum(0), vectors);
  for (int64_t i = 0; i < std::min(found.categorical.size(1), std::ssize(of_nodes.categorical)); ++i)
    parts.push_back({of_nodes.categorical[i], found.categorical.select(1, i).sum().item<double>()});
  if (found.categorical.size(1) > std::ssize(of_nodes.categorical))
    parts.push_back(
        {"data.transforms", found.categorical.slice(1, std::ssize(of_nodes.categorical)).sum().item<double>()});
  for (int64_t i = 0; i < found.encoded.size(1); ++i) {
    parts.push_back({fmt::to_string(fmt::join(run.schema.sequences.at(i).columns, ", ")),
                     found.encoded.select(1, i).sum().item<double>()});
  }
  if (found.of_graph.numel() > 0) InputColumns(run, Level::graph).add_numeric(parts, found.of_graph, vectors);
  return parts;
}

template <class Item>
void sort_by_size(std::vector<Item>& items) {
  std::ranges::stable_sort(items, std::greater{}, [](const Item& item) { return std::abs(item.attribution); });
}

bool can_be_explained(const Schema& schema) {
  const TargetKind kind = schema.task->kind();
  return schema.task->level() != Level::edge && !rules_of(schema.task).reads_series() &&
         (kind == TargetKind::classes || kind == TargetKind::labels || kind == TargetKind::values);
}

std::vector<std::string> output_names(const Schema& schema) {
  if (schema.task->kind() == TargetKind::classes) return schema.classes();
  std::vector<std::string> names;
  for (const Schema::Feature& target : schema.targets) {
    const size_t width = std::max<size_t>(target.means.size(), 1);
    for (size_t i = 0; i < width; ++i)
      names.push_back(width == 1 ? target.column.name : fmt::format("{}[{}]", target.column.name, i));
  }
  return names;
}

Integration integration_for(const Trained& run, int64_t output) {
  const bool has_classes = run.schema.task->kind() == TargetKind::classes;
  return {to_tensor(InputColumns(run, Level::node).usual), to_tensor(InputColumns(run, Level::graph).usual),
          [=](const Tensor& outputs) {
            // A softmax sees only differences, so a class counts against the mean of the others.
            const int64_t others = has_classes ? outputs.numel() - 1 : 0;
            return others == 0 ? outputs[output] : outputs[output] - (outputs.sum() - outputs[output]) / others;
          }};
}

int64_t usual_output(const Schema& schema, const Tensor& outputs) {
  return schema.task->kind() == TargetKind::values ? 0 : outputs.argmax().item<int64_t>();
}

Trained on_the_cpu(Trained run) {
  run.config.device = "cpu";
  if (run.config.train.precision != Precision::float64) run.config.train.precision = Precision::float32;
  return run;
}

/// A graph of the prepared data, and in a task on nodes, one of its nodes.
struct Subject {
  int64_t member = 0;
  std::optional<int64_t> node{};
};

int64_t dataset_row(const PreparedData& data, int64_t node) {
  return data.node_rows.defined() ? elements<const int64_t>(data.node_rows)[node] : node;
}

Subject find_subject(const Dataset& dataset, const PreparedData& data, const std::string& id) {
  const Level level = data.schema.task->level();
  std::string example;
  for (int64_t member = 0; member < data.graph.num_graphs(); ++member) {
    const std::string graph = dataset.id(Level::graph, member);
    example = graph;
    if (level == Level::graph && graph == id) return {member};
    const std::string prefix = dataset.is_collection ? graph + "/" : "";
    const int64_t first = first_row(data.graph, Level::node, member);
    for (int64_t node = first; level == Level::node && node < first_row(data.graph, Level::node, member + 1); ++node) {
      example = prefix + dataset.id(Level::node, dataset_row(data, node));
      if (example == id) return {member, node - first};
    }
  }
  fail("{}: has no {} {}. Its ids are like {}.", dataset.name, name_of(level), excerpt(id), excerpt(example));
}

Explanation described(const Trained& run, const Attributions& found, const Surroundings& around,
                      const std::function<std::string(int64_t node)>& id_of) {
  Explanation explanation{"", "", found.value, found.baseline, by_column(run, found), {}, {}};
  const std::vector<double> by_node =
      to_vector<double>(found.numeric.sum(1) + found.categorical.sum(1) + found.encoded.sum(1));
  for (size_t i = 0; i < by_node.size(); ++i) explanation.nodes.push_back({id_of(around.nodes()[i]), by_node[i]});
  const std::vector<double> by_edge = to_vector<double>(found.edges);
  for (size_t edge = 0; edge < by_edge.size(); ++edge) {
    Explanation::Part& source = explanation.nodes[around.sources()[edge]];
    explanation.edges.push_back({source.name, explanation.nodes[around.targets()[edge]].name, by_edge[edge]});
    source.attribution += by_edge[edge];
  }
  sort_by_size(explanation.features);
  sort_by_size(explanation.edges);
  sort_by_size(explanation.nodes);
  return explanation;
}

Explanation explain_in(const Dataset& dataset, const Trained& run, const ExplainOptions& options) {
  if (run.schema.ranking)
    fail("explain: does not go with a task that ranks. train --compare shows what its layers earn.");
  if (dataset.related || run.schema.related)
    fail("explain: does not go with related tables. train --compare shows what their links earn.");
  PreparedData data = questions_in(dataset, run, {}).data;
  const Subject subject = find_subject(dataset, data, options.id);
  const std::shared_ptr<Model> model = trained_model(run, data);
  model->eval();
  ExplainedOutput explained(*model, member_of(data.graph, subject.member), subject.node);
  const std::vector<std::string> names = output_names(run.schema);
  const int64_t output = options.output.empty() ? usual_output(run.schema, explained.outputs())
                                                : std::ranges::find(names, options.output) - names.begin();
  if (output == std::ssize(names))
    fail("the run has no class or target {}. {}", excerpt(options.output), suggest(options.output, names));
  const int64_t first = first_row(data.graph, Level::node, subject.member);
  Explanation explanation =
      described(run, explained.attribute(integration_for(run, output)), explained.surroundings(),
                [&](int64_t node) { return dataset.id(Level::node, dataset_row(data, first + node)); });
  double gap = explanation.baseline - explanation.value;
  for (const Explanation::Part& feature : explanation.features) gap += feature.attribution;
  for (const Explanation::Edge& edge : explanation.edges) gap += edge.attribution;
  if (std::abs(gap) > 0.02 * std::abs(explanation.value - explanation.baseline) + 1e-5) {
    warn(fmt::format(
        "the attributions for {} miss the change of {:.3g} in its score by {:.2g}, so take smaller ones for noise.",
        excerpt(options.id), explanation.value - explanation.baseline, std::abs(gap)));
  }
  explanation.id = options.id;
  explanation.output = names.at(output);
  return explanation;
}

/// Evenly spaced among the examples.
std::vector<Subject> some_subjects(const PreparedData& data) {
  constexpr int64_t most = 16;
  const Examples& examples = data.val->count() > 0 ? *data.val : *data.train;
  const bool is_on_nodes = data.schema.task->level() == Level::node;
  std::vector<Subject> subjects;
  for (int64_t i = 0, count = std::min(most, examples.count()); i < count; ++i) {
    const int64_t row = examples.row(i * examples.count() / count);
    if (!is_on_nodes || data.graph.num_graphs() > 1) {
      if (examples.level() == Level::graph)
        subjects.push_back({row, is_on_nodes ? std::optional<int64_t>(0) : std::nullopt});
    } else if (examples.level() == Level::node) {
      subjects.push_back({0, data.node_rows.defined() ? data.node_rows.eq(row).nonzero().item<int64_t>() : row});
    }
  }
  return subjects;
}

/// So that the report takes moments. It counts walks, which are at least as many as the edges that they pass.
bool is_small_around(const Graph& graph, std::optional<int64_t> node, const Model& model) {
  constexpr int64_t most_edges = 20'000;
  if (graph.num_nodes() + graph.num_edges() <= most_edges) return true;
  if (!node || std::ranges::count(model.stages(), Reach::whole_graph, &Stage::reach) > 0) return false;
  const Csr& incoming = graph.incoming();
  std::vector<int64_t> ends{*node};
  for (size_t hop = 0, first = 0; std::cmp_less(hop, model.hops()); ++hop) {
    for (const size_t end = ends.size(); first < end; ++first) {
      const int64_t stop = index_at(incoming.offsets, ends[first] + 1);
      for (int64_t edge = index_at(incoming.offsets, ends[first]); edge < stop; ++edge) {
        if (std::ssize(ends) > most_edges) return false;
        ends.push_back(index_at(incoming.indices, edge));
      }
    }
  }
  return true;
}

Parts sizes_by_column(const Trained& run, PreparedData data) {
  const std::vector<Subject> subjects = some_subjects(data);
  const std::shared_ptr<Model> model = trained_model(run, data);
  model->eval();
  Parts sums;
  for (const Subject& subject : subjects) {
    const Graph graph = member_of(data.graph, subject.member);
    if (graph.num_nodes() == 0 || !is_small_around(graph, subject.node, *model)) continue;
    ExplainedOutput explained(*model, graph, subject.node);
    Integration integration = integration_for(run, usual_output(run.schema, explained.outputs()));
    integration.least_steps = integration.most_steps = 4;
    const Parts own = by_column(run, explained.attribute(integration));
    sums.resize(own.size());
    for (size_t i = 0; i < own.size(); ++i) sums[i] = {own[i].name, sums[i].attribution + std::abs(own[i].attribution)};
  }
  return sums;
}

}  // namespace

Explanation explain_stored(const std::filesystem::path& run, const std::function<void(StoredRun&)>& choose_data,
                           const ExplainOptions& options, const Registry& registry) {
  StoredRun stored(run, options.overrides, registry);
  if (const auto inner = stored.inner_runs(); !inner.empty())
    fail("{}: holds {} runs, each with reasons of its own. Name one, such as {}.", run.string(), inner.size(),
         inner[0].string());
  const Trained trained = on_the_cpu(open_trained(stored, {.head = options.head}));
  if (!can_be_explained(trained.schema))
    fail("explain is for classes, labels and numbers of nodes or graphs, but this run's task is {}.",
         trained.schema.task.name());
  choose_data(stored);
  const JobScope scope(environment_of(trained.config));
  const Dataset dataset = load_dataset(stored.config.data);
  // What has been loaded is outside the budget.
  std::optional<MemoryCap> cap;
  DeviceMemory* memory = memory_of(at::kCPU);
  const std::optional<int64_t> budget = trained.config.memory.budget.bytes();
  if (budget && memory != nullptr) cap.emplace(*memory, memory->used() + *budget);
  try {
    return explain_in(dataset, trained, options);
  } catch (const c10::OutOfMemoryError&) {
    fail<DoesNotFit>(
        "{} cannot be explained within memory.budget, since each edge around it needs a row of its own.\nRaise "
        "memory.budget.",
        excerpt(options.id));
  }
}

Explanation explain(const std::filesystem::path& run, const std::filesystem::path& data, const ExplainOptions& options,
                    const Registry& registry) {
  return explain_stored(run, [&](StoredRun& stored) { stored.read_from(data); }, options, registry);
}

std::vector<Explanation::Part> important_columns(const Trainer& trainer) {
  constexpr int64_t most_parameters = 10'000'000;  // the model is copied
  const Config& config = trainer.config();
  const PreparedData& data = trainer.data();
  const bool is_pretrained = std::ranges::any_of(config.model.encoder, [](const EncoderOptions& encoder) {
    return encoder.type.options<PretrainedEncoder>() != nullptr;
  });
  const int64_t columns = data.shape.node.numeric + std::ssize(data.shape.node.categories) +
                          std::ssize(data.shape.sequences) + data.shape.graph.numeric;
  if (!config.heads.empty() || config.model.assemble || is_pretrained || columns < 2 || data.shape.node.is_sparse ||
      !can_be_explained(data.schema) || trainer.model().num_parameters() > most_parameters)
    return {};
  const MutedWarnings muted;
  Parts parts;
  try {
    const Trained run{config, data.schema, [&] { return weights_of(trainer.model()); }};
    parts = sizes_by_column(on_the_cpu(with_one_head(run, {})), data);
  } catch (const std::exception&) {
    return {};  // from the budget, or from a layer that cannot run on blocks; neither may cost a finished run its
                // report
  }
  double total = 0;
  for (const Explanation::Part& part : parts) total += part.attribution;
  for (Explanation::Part& part : parts) part.attribution /= total;
  sort_by_size(parts);
  return total > 0 ? parts : Parts();
}

}  // namespace graphfit
