#pragma once

#include "data/examples/question_examples.h"
#include "graphfit/sampling/neighbor_sampler.h"

namespace graphfit {

/// `sample_neighbors` for questions to related tables. With no fan-out, a sample is the question's row alone.
std::shared_ptr<const Examples> sample_questions(const QuestionExamples& questions, NeighborOptions options);

}  // namespace graphfit
