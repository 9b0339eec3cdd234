#pragma once

#include "data/examples/example_sets.h"
#include "data/related/encoded_tables.h"
#include "data/splits/split.h"

namespace graphfit {

/// What the parts of a split share.
struct AskedTables {
  EncodedTables tables;
  RelatedData::Questions questions;  ///< with times, if the tables have any
  Keys keys;                         ///< of the table that is asked about
  TensorMap carried;                 ///< attributes with a row for each question, such as a loss's columns
};

/// Questions to related tables that each need a sample of their own. They make no pack until `sample_neighbors` has
/// said how far a sample reaches.
class QuestionExamples : public Examples {
 public:
  /// `labelled.dataset_rows` are the questions. They see the labels of no part after `part`.
  QuestionExamples(std::shared_ptr<const AskedTables> asked, Labelled labelled, Part part)
      : asked_(std::move(asked)), labelled_(std::move(labelled)), part_(part) {}

  int64_t count() const final { return labelled_.targets.size(0); }
  Level level() const final { return Level::node; }
  int64_t row(int64_t example) const final;
  int64_t label(int64_t example) const final { return labelled_.label(example); }
  std::string name(int64_t example) const final;
  PackSize shared_size() const final { return {}; }
  bool samples_neighbors() const final { return true; }

  PackSize size(int64_t example) const override;
  std::future<Pack> collate(std::span<const Draw> draws, const StepKey& step, std::launch policy) const override;

 protected:
  const AskedTables& asked() const { return *asked_; }
  const Tensor& targets() const { return labelled_.targets; }
  Part part() const { return part_; }

 private:
  std::shared_ptr<const AskedTables> asked_;
  Labelled labelled_;
  Part part_;
};

}  // namespace graphfit
