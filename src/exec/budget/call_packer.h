#pragma once

#include <optional>
#include <vector>

#include "batching/sized_examples.h"
#include "exec/budget/cost_model.h"
#include "graphfit/batching/options.h"

namespace graphfit {

/// The examples of one call to someone else's model: which go together, and which to measure. Each list of examples
/// rises, and has none twice.
class CallPacker {
 public:
  using Group = std::vector<int64_t>;

  CallPacker(SizedExamples examples, BatchOptions caps, std::optional<int64_t> max_rows);

  PackSize size(const Group& examples) const;
  /// Throws `DoesNotFit` for an example that breaks a cap on its own.
  void check_caps() const;
  /// Under the caps, and with `costs` within `room` bytes. An example that does not fit gets a pack of its own.
  std::vector<Group> pack(const CostModel* costs, int64_t room) const;

  /// Single examples to measure, rising in size; the largest are among them.
  std::vector<int64_t> singles() const;
  /// Groups to measure, each about twice the last.
  std::vector<Group> groups() const;
  /// Up to `count` small examples that differ, for a trial.
  Group small_sample(int64_t count) const;

 private:
  SizedExamples examples_;
  BatchOptions caps_;
  int64_t max_rows_;
};

}  // namespace graphfit
