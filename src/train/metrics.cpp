#include "graphfit/train/metrics.h"

#include "core/tensors.h"

namespace graphfit {

void ClassCountMetric::update(const Tensor& outputs, const Tensor& targets) {
  const auto predicted = to_vector<int64_t>(outputs.argmax(1));
  const auto actual = to_vector<int64_t>(targets);
  classes_.resize(outputs.size(1));
  for (size_t i = 0; i < actual.size(); ++i) {
    ++classes_.at(actual[i]).actual;
    ++classes_[predicted.at(i)].predicted;
    if (predicted[i] == actual[i]) ++classes_[actual[i]].correct;
  }
}

double Accuracy::value() const {
  int64_t correct = 0;
  int64_t total = 0;
  for (const Counts& counts : classes()) {
    correct += counts.correct;
    total += counts.actual;
  }
  return static_cast<double>(correct) / static_cast<double>(total);
}

double MacroF1::value() const {
  double sum = 0;
  int present = 0;
  for (const Counts& counts : classes()) {
    if (counts.actual + counts.predicted == 0) continue;
    sum += 2 * static_cast<double>(counts.correct) / static_cast<double>(counts.actual + counts.predicted);
    ++present;
  }
  return sum / present;
}

}  // namespace graphfit
