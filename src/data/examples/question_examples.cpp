#include "data/examples/question_examples.h"

#include "core/fail.h"

namespace graphfit {

int64_t QuestionExamples::row(int64_t example) const {
  if (example < 0 || example >= count()) fail<Error>("there is no example {} among {}.", example, count());
  return labelled_.dataset_rows.const_data_ptr<int64_t>()[example];
}

std::string QuestionExamples::name(int64_t example) const {
  const Times& times = asked_->questions.times;
  const std::string node = "node " + asked_->keys.name(asked_->questions.row(row(example)));
  return times.utc.defined() ? node + " at " + times.spelt(times.utc.const_data_ptr<double>()[row(example)]) : node;
}

PackSize QuestionExamples::size(int64_t example) const {
  return {.nodes = 1, .graphs = 1, .targets = count_targets(labelled_.targets, example, example + 1)};
}

std::future<Pack> QuestionExamples::collate(std::span<const Draw> /*draws*/, const StepKey& /*step*/,
                                            std::launch /*policy*/) const {
  fail(
      "each question to tables with times sees a past of its own. Pass every part of the split through "
      "sample_neighbors.");
}

}  // namespace graphfit
