#pragma once

#include "graphfit/nn/model.h"
#include "nn/function_stage.h"
#include "nn/sequences/encoder_stage.h"

namespace graphfit {

/// Turns options into a model's list of stages.
class ModelBuilder {
 public:
  ModelBuilder(Model& model, const ModelOptions& options, const DataShape& shape)
      : model_(model), options_(options), shape_(shape) {}

  void build();

 private:
  struct Layer {
    std::string type;
    std::shared_ptr<Stage> stage;
    Dims dims;
  };

  void check_ends() const;
  void make_layers();
  void warn_of_unread_data() const;
  void warn_of_idle_options() const;
  bool any_layer(bool Reads::* reads) const;

  void add_input();
  void add_hidden_layer(const Layer& layer);
  /// Whether the layer at `depth` is the first to read `State::initial`.
  bool starts_initial(int64_t depth) const;
  void keep_initial_for(int64_t depth);
  void join_layers();
  void add_output();

  void add(const std::string& name, const std::shared_ptr<Stage>& stage);
  void add(const std::string& name, FunctionStage::Change change_of_rows);

  Model& model_;
  const ModelOptions& options_;
  const DataShape& shape_;
  bool has_head_ = options_.layers.empty() || options_.layers.back().width.has_value();
  // What comes straight before the outputs, or before a dot product, gets no activation.
  bool ends_bare_ = !has_head_ || shape_.scores_links || options_.bare_last_layer;
  std::vector<std::shared_ptr<EncoderStage>> encoders_;
  std::vector<Layer> layers_;
  int64_t width_ = 0;
};

}  // namespace graphfit
