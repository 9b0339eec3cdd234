#pragma once

#include "data/examples/question_examples.h"
#include "data/preparation/unlabelled.h"

namespace graphfit {

/// Related tables, encoded, from which the parts of a split take their examples. Without times or a sampler, those are
/// nodes of one graph.
class RelatedPreparation {
 public:
  /// `split` may be undefined. `added` has pools, and node attributes with a row for each question.
  RelatedPreparation(const Dataset& dataset, const RelatedData::Questions& questions, const DataOptions& options,
                     const Schema& schema, const Tensor& split, Attributes added);

  /// Where neighbours are sampled, its graph has the pools and no node.
  const Transformed& data() const { return data_; }
  int64_t cut_tokens() const { return asked_->tables.cut_tokens; }
  DataShape shape(const Schema& schema) const;

  /// `questions` is int64 and rising, with a row of `targets` for each.
  std::shared_ptr<const Examples> examples(const Tensor& questions, const Tensor& targets, Part part) const;

 private:
  std::shared_ptr<AskedTables> asked_;
  Tensor nodes_;  // int64 [questions] in the one graph
  Transformed data_;
};

/// Refuses a task or an option that does not go with the data being related tables, or not being so.
void check_related(const Dataset& dataset, const DataOptions& options, const Schema& schema, bool fits);

/// The dataset's questions, or those of `wanted.at`. With a `split`, only those of `part`.
Unlabelled unlabelled_questions(const Dataset& dataset, const DataOptions& options, Schema schema,
                                const UnlabelledOptions& wanted, const Tensor& split, Part part);

}  // namespace graphfit
