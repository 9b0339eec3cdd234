#pragma once

#include "data/encoding/transformed.h"
#include "data/examples/example_sets.h"
#include "data/preparation/related_preparation.h"
#include "data/splits/split.h"
#include "graphfit/data/prepare.h"

namespace graphfit {

/// The training, validation and test examples.
using Parts = std::array<std::shared_ptr<const Examples>, 3>;

NodeNames node_names(const Dataset& dataset, const Transformed& data);

/// The steps from a split dataset to `PreparedData`, in their order. Each task's `prepare` takes those that it needs.
/// The dataset and the options must outlive it.
class Preparation {
 public:
  /// `split` is as `split_rows` gives it, at the level of the schema's task.
  Preparation(const Dataset& dataset, const DataOptions& options, Schema schema, Tensor split);

  Schema& schema() { return schema_; }
  /// bool [rows]
  Tensor in_part(Part part) const { return split_.eq(static_cast<int>(part)); }

  /// Chooses the features, and fits them and the encoders' sequences to the training rows.
  void fit_inputs();

  /// Those that are columns of the dataset itself.
  std::vector<Schema::Feature> own_features() const;
  /// Adds a pool of tokens to the graph, and returns each row's span in it.
  Tensor add_sequence(Level level, const Schema::Sequence& sequence, const std::string& pool);
  void add_attribute(Level level, const std::string& name, Tensor values) {
    added_.at(level)[name] = std::move(values);
  }
  /// Encodes the inputs and runs the transforms. `kept_edges` is a bool for each edge, if the model may not see all.
  const Transformed& transform(const Tensor& kept_edges = {});

  /// `targets` and the bool `is_example` have a row for each of the dataset's.
  Parts labelled_parts(const Tensor& targets, const Tensor& is_example) const;
  PreparedData finish(const Parts& parts) &&;

 private:
  const Dataset& dataset_;
  const DataOptions& options_;
  Schema schema_;
  Level level_ = schema_.task->level();
  Tensor split_;
  TrainingRows training_;
  Attributes added_;
  int64_t cut_tokens_ = 0;
  Transformed data_;
  std::optional<RelatedPreparation> related_;
};

}  // namespace graphfit
