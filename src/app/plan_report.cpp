#include "app/plan_report.h"

#include "batching/count_caps.h"
#include "core/fail.h"
#include "core/text.h"
#include "exec/budget/ledger.h"
#include "graphfit/core/bytes.h"

namespace graphfit {
namespace {

/// One row for each layer, with the norm, activation and dropout that share its number, and one for each other stage.
std::vector<Plan::Stage> by_layer(const std::vector<Plan::Stage>& stages) {
  std::vector<Plan::Stage> layers;
  for (const Plan::Stage& stage : stages) {
    const std::string number = stage.name.substr(stage.name.find_last_not_of("0123456789") + 1);
    const std::string name = number.empty() || stage.name.starts_with("encoder") ? stage.name : "layer" + number;
    if (layers.empty() || layers.back().name != name) layers.push_back({name});
    layers.back().parameter_bytes += stage.parameter_bytes;
    layers.back().activation_bytes += stage.activation_bytes;
  }
  // A stage that frees its input adds less than nothing; the row before it then kept that much less.
  for (size_t i = layers.size(); i-- > 0;) {
    if (layers[i].activation_bytes >= 0) continue;
    if (i > 0) layers[i - 1].activation_bytes += layers[i].activation_bytes;
    layers[i].activation_bytes = 0;
  }
  return layers;
}

std::string format_steps(const Plan::Steps& steps) {
  std::string text =
      fmt::format("\nSteps, over {}\n  {:.4g} an epoch, with {:.2f} packs on average and at most {}\n",
                  counted(steps.epochs, "planned epoch"), steps.per_epoch, steps.mean_packs, steps.max_packs);
  text += fmt::format("  the worst (epoch {}, step {}: {}, {}) would need {} uncapped\n", steps.worst_epoch,
                      steps.worst_step, counted(steps.worst_size.graphs, "graph"), describe_size(steps.worst_size),
                      format_bytes(steps.worst_uncapped_bytes));
  if (steps.skipped_examples > 0)
    text += fmt::format("  skipped as too large: {}\n", counted(steps.skipped_examples, "training graph"));
  return text;
}

int64_t total_of(const std::vector<NamedBytes>& parts) {
  int64_t bytes = 0;
  for (const NamedBytes& part : parts) bytes += part.bytes;
  return bytes;
}

std::string format_parts(std::string_view title, const std::vector<NamedBytes>& parts) {
  std::string text;
  for (const NamedBytes& part : parts) {
    if (part.bytes > 0) text += fmt::format("  {:<18}{:>10}\n", in_words(part.name), format_bytes(part.bytes));
  }
  return text.empty() ? text : fmt::format("\n{}\n{}", title, text);
}

}  // namespace

std::string describe_chunking(const Chunking& chunking) {
  constexpr std::array ways{"kept for backward", "each encoded again in backward",
                            "each encoded again in backward, layer by layer"};
  return fmt::format("in chunks of {} tokens, {}", chunking.tokens, ways.at(static_cast<size_t>(chunking.recompute)));
}

Json plan_to_json(const Plan& plan) {
  Json json = {{"device", plan.device},
               {"fits", plan.refusal.empty()},
               {"budget_bytes", plan.budget_bytes},
               {"min_budget_bytes", plan.min_budget_bytes},
               {"min_is_estimate", plan.min_is_estimate},
               {"overhead_bytes", plan.overhead_bytes},
               {"room_bytes", plan.room_bytes},
               {"predicted_peak_bytes", plan.predicted_peak_bytes}};
  for (const NamedBytes& part : plan.parts) json["parts"][part.name] = part.bytes;
  json["outside_bytes"] = total_of(plan.outside);
  for (const NamedBytes& part : plan.outside) json["outside"][part.name] = part.bytes;
  for (const NamedBytes& part : plan.mapped) json["mapped"][part.name] = part.bytes;
  for (const Plan::Stage& layer : by_layer(plan.stages)) {
    json["layers"].push_back({{"name", layer.name},
                              {"parameter_bytes", layer.parameter_bytes},
                              {"activation_bytes", layer.activation_bytes}});
  }
  for (const Plan::Example& graph : plan.largest) {
    json["largest"].push_back({{"name", graph.name},
                               {"nodes", graph.size.nodes},
                               {"edges", graph.size.edges},
                               {"tokens", graph.size.tokens},
                               {"bytes", graph.bytes}});
  }
  if (plan.chunking)
    json["encoding"] = {{"chunk_tokens", plan.chunking->tokens}, {"recompute", name_of(plan.chunking->recompute)}};
  if (plan.streaming) {
    json["streaming"] = {{"in_training", plan.streaming->in_training},
                         {"chunk_edges", plan.streaming->chunk_edges},
                         {"between_layers_bytes", plan.streaming->between_layers_bytes},
                         {"off_device_bytes", plan.streaming->off_device_bytes}};
  }
  if (!plan.steps) {
    json["refusal"] = plan.refusal;
    return json;
  }
  const Plan::Steps& steps = *plan.steps;
  json.update({{"planned_epochs", steps.epochs},
               {"steps_per_epoch", steps.per_epoch},
               {"mean_packs_per_step", steps.mean_packs},
               {"max_packs_per_step", steps.max_packs},
               {"uncapped_peak_bytes", steps.worst_uncapped_bytes},
               {"skipped", steps.skipped_examples},
               {"exact", plan.why_inexact.empty()}});
  if (!plan.why_inexact.empty()) json["why_inexact"] = plan.why_inexact;
  return json;
}

std::string format_plan(const Plan& plan) {
  std::string text = fmt::format("device          {}\n", plan.device);
  text += fmt::format("budget          {} ({})\n", format_bytes_up(plan.budget_bytes), plan.budget_source);
  text += fmt::format("minimum budget  {}{}, with {}\n", format_bytes_up(plan.min_budget_bytes),
                      plan.min_is_estimate ? " (extrapolated)" : "", describe_overhead(plan.overhead_bytes));
  text += fmt::format("predicted peak  {}{}\n", format_bytes(plan.predicted_peak_bytes),
                      plan.steps ? "" : ", which does not fit");
  if (plan.steps)
    text += fmt::format("exact           {}\n", plan.why_inexact.empty() ? "yes" : "no: " + plan.why_inexact);

  if (plan.chunking) text += fmt::format("encoding        {}\n", describe_chunking(*plan.chunking));
  if (const auto& streaming = plan.streaming) {
    text +=
        fmt::format("streaming       {}in chunks of up to {} edges; {} lies between layers, {} outside the budget\n",
                    streaming->in_training ? "" : "for evaluation, ", streaming->chunk_edges,
                    format_bytes(streaming->between_layers_bytes),
                    streaming->off_device_bytes == 0 ? "none" : "about " + format_bytes(streaming->off_device_bytes));
  }
  text += format_parts("At the peak", plan.parts) + format_parts("Outside the budget", plan.outside) +
          format_parts("In mapped files", plan.mapped);
  text += fmt::format("\n{:<20}{:>10}  {:>17}\n", "By layer", "parameters", "kept for backward");
  for (const Plan::Stage& layer : by_layer(plan.stages)) {
    text += fmt::format("  {:<18}{:>10}  {:>17}\n", layer.name, format_bytes(layer.parameter_bytes),
                        format_bytes(layer.activation_bytes));
  }
  text += fmt::format("\n{:<20}{:>10}  {:>10}  {:>14}\n", "Largest graphs", "nodes", "edges", "to train alone");
  if (plan.chunking) text.insert(text.size() - 1, "      tokens");
  for (const Plan::Example& graph : plan.largest) {
    text += fmt::format("  {:<18}{:>10}  {:>10}  {:>14}\n", graph.name, graph.size.nodes, graph.size.edges,
                        format_bytes(graph.bytes));
    if (plan.chunking) text.insert(text.size() - 1, fmt::format("  {:>10}", graph.size.tokens));
  }
  return plan.steps ? text + format_steps(*plan.steps) : text;
}

}  // namespace graphfit
