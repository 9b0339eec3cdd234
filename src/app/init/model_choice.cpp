// A recipe for each shape of data. The settings were chosen on validation splits; docs/accuracy.md has what they reach.

#include "app/init/model_choice.h"

namespace graphfit {
namespace {

class ModelChoice {
 public:
  ModelChoice(const Draft& draft, ConfigText& config) : draft_(draft), config_(config) {}

  void write() {
    line("model:");
    if (draft_.is_over_time()) return for_series();
    write_encoder();
    if (draft_.dataset.is_collection) return for_many_graphs();
    if (draft_.is_table()) return for_a_table();
    if (draft_.learns_ids) return for_ids();
    const bool has_few_labels = draft_.level() == Level::node && 10 * draft_.training_examples < graph_.num_nodes() &&
                                draft_.training_examples < 2000;
    has_few_labels && !is_slow_whole() ? for_few_labels() : for_one_graph();
  }

 private:
  void line(const std::string& setting, const std::string& comment = "") { config_.line(setting, comment); }

  double tokens() const {
    if (draft_.sequence == nullptr) return 0;
    return static_cast<double>(graph_.num_nodes()) * std::min(reads_chars() ? 8 : mean_words(*draft_.sequence), 256.0);
  }
  bool reads_chars() const { return draft_.sequence->type != ColumnType::series && mean_words(*draft_.sequence) < 2; }
  /// Roughly, the seconds that two cores take for one pass over all the data.
  double seconds_a_pass() const {
    return 4e-6 * static_cast<double>(graph_.num_nodes()) + 3e-7 * static_cast<double>(graph_.num_edges()) +
           3e-6 * tokens();
  }
  bool is_slow_whole() const { return seconds_a_pass() > 1 && draft_.training_examples > 5000; }

  /// As many as take some five minutes over all folds, if an epoch costs that many passes.
  int64_t epochs_within(int64_t least, int64_t most, double passes) const {
    const auto folds = static_cast<double>(draft_.data.split ? draft_.data.split->folds.value_or(1) : 1);
    return std::clamp<int64_t>(std::llround(std::min(30 / (folds * passes * seconds_a_pass()), 1e6)) * 10, least, most);
  }

  void write_encoder() {
    if (draft_.sequence == nullptr) return;
    const bool is_series = draft_.sequence->type == ColumnType::series;
    line(fmt::format("  encoder: {{type: gru, input: {}, tokens: {}, width: 64, max_length: 256{}}}",
                     yaml_text(draft_.sequence->name),
                     is_series       ? "numbers"
                     : reads_chars() ? "chars"
                                     : "words",
                     is_series || reads_chars() ? "" : ", word_dropout: 0.1"));
  }

  void write_layers(const char* type, int repeat, const std::string& comment = "each layer reaches one hop further") {
    line("  layers:");
    line(fmt::format("    - {{type: {}, width: 64, repeat: {}}}", type, repeat), comment);
  }

  void write_residuals(const char* norm, double dropout) {
    line(fmt::format("  norm: {}", norm));
    line("  residual: true", "so that more layers do no harm");
    line(fmt::format("  dropout: {}", dropout));
  }

  void write_training(const std::string& optimizer, const std::string& train) {
    line("memory: {budget: auto}", "or a size such as 2GiB; graphfit plan shows what the job needs");
    line("optimizer: {type: " + optimizer + "}");
    line("train: {" + train + "}", "the best epoch is kept, and patience stops after that many that are no better");
  }

  /// The rate falls to 0 by the last epoch, which evens out the noise of small steps.
  void write_annealed_training(const std::string& optimizer, int64_t epochs) {
    write_training(optimizer, fmt::format("epochs: {}, patience: {}, warmup: {}, schedule: cosine", epochs,
                                          std::max<int64_t>(epochs / 2, 5), epochs >= 50 ? 2 : 0.5));
  }

  /// With one step an epoch, or with sampled steps if that would be slow.
  void write_steps(const std::string& optimizer) {
    if (!is_slow_whole())
      return write_training(optimizer, fmt::format("epochs: {}, patience: {}", epochs_within(100, 500, 1),
                                                   draft_.predicts_links() ? 100 : 50));
    line(fmt::format("sampler: {{type: neighbor, fanout: {}}}", draft_.sequence != nullptr ? "[5, 5]" : "[10, 10]"),
         "a step on the whole graph would take long");
    line("batch: {size: 1024}", "examples in a step");
    write_annealed_training(optimizer, epochs_within(5, 20, 8));
  }

  void for_series() {
    line("  encoder: {type: gru, width: 32}");
    if (graph_.num_edges() > 0) {
      line(fmt::format("  layers: [{{type: {}, width: 32, repeat: 2}}]",
                       draft_.dataset.find(Level::edge, "weight") != nullptr ? "gcn" : "sage"));
      line("  residual: true", "so that a node keeps its own series apart from its neighbours'");
    }
    line("batch: {size: 16}", "windows in a step");
    const auto windows = static_cast<double>(draft_.guess.steps * (draft_.is_table() ? 1 : graph_.num_nodes()));
    write_annealed_training("adam, lr: 0.005", std::clamp<int64_t>(std::llround(1e6 / windows) * 10, 5, 100));
  }

  void for_many_graphs() {
    line("  embedding: 64", "the features of a node, mapped to the width of the layers");
    if (draft_.has_edge_features) line("  edge_embedding: 64");
    write_layers(graph_.num_edges() == 0 ? "linear" : draft_.has_edge_features ? "gine" : "gin", 4);
    write_residuals(draft_.level() == Level::graph && draft_.training_examples < 64 ? "layer" : "batch", 0.1);
    if (draft_.level() == Level::graph) {
      line("  virtual_node: true", "each node also hears from its whole graph");
      line("  readout: mean", "or sum, max, attention");
    }
    write_annealed_training("adam, lr: 0.002", epochs_within(10, 100, 4));
  }

  void for_a_table() {
    if (draft_.has_many_categories) {
      line("  embedding: 32", "a learnt vector for each category; those of a row are summed");
      line("  input_dropout: 0.2", "with weight decay, so that an id with few rows is not learnt by heart");
    }
    line("  layers:");
    line(fmt::format("    - {{type: linear, width: {}}}", draft_.has_many_categories   ? "32"
                                                          : draft_.sequence != nullptr ? "64"
                                                                                       : "64, repeat: 2"),
         "the data has no edges");
    line("  dropout: 0.2");
    line(fmt::format("batch: {{size: {}}}", draft_.examples < 2000    ? 32
                                            : draft_.examples < 20000 ? 128
                                                                      : 256),
         "rows in a step");
    write_annealed_training(draft_.has_many_categories ? "adam, lr: 0.003, weight_decay: 0.0005" : "adam, lr: 0.005",
                            epochs_within(5, draft_.examples < 20000 ? 50 : 15, 2));
  }

  void for_ids() {
    line("  embedding: 64", "a learnt vector for each id, so a new node is known only by its neighbours");
    // The label of an edge depends on its two ends themselves, which only sage keeps apart from their neighbours.
    write_layers(draft_.level() == Level::edge && !draft_.predicts_links() ? "sage" : "gcn", 2);
    line(fmt::format("  dropout: {}", draft_.level() == Level::node ? 0.5 : 0.2));
    if (draft_.level() == Level::node)
      line("  input_dropout: 0.5", "so that the model leans on neighbours, and not on a node's own id");
    write_steps(draft_.level() == Level::node ? "adam, lr: 0.01, weight_decay: 0.0005" : "adam, lr: 0.01");
  }

  void for_few_labels() {
    line("  layers:", "few nodes have a label, so a small model's answers are spread over many hops");
    line("    - {type: linear, width: 64}");
    line("    - {type: appnp}");
    line("  dropout: 0.5");
    line("  input_dropout: 0.5");
    write_training("adam, lr: 0.01, weight_decay: 0.005",
                   fmt::format("epochs: {}, patience: 100", epochs_within(100, 500, 1)));
  }

  void for_one_graph() {
    if (draft_.sequence == nullptr || draft_.has_many_categories)
      line("  embedding: 64", "the features of a node, mapped to the width of the layers");
    write_layers(draft_.has_edge_features ? "gine"
                 : draft_.has_weights     ? "gcn"
                                          : "sage",
                 is_slow_whole() || draft_.training_examples < 2000 || draft_.predicts_links() ? 2 : 4);
    write_residuals("layer", 0.2);
    write_steps("adam, lr: 0.01");
  }

  const Draft& draft_;
  const Graph& graph_ = draft_.graph();
  ConfigText& config_;
};

}  // namespace

void write_model(const Draft& draft, ConfigText& config) { ModelChoice(draft, config).write(); }

}  // namespace graphfit
