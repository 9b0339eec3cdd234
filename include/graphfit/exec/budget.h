#pragma once

#include <memory>
#include <string>
#include <vector>

#include "graphfit/exec/executor.h"
#include "graphfit/memory/options.h"

namespace graphfit {

class ByteCap;

struct NamedBytes {
  std::string name;
  int64_t bytes = 0;
};

/// What an executor will be asked to run.
struct Workload {
  std::vector<std::shared_ptr<const Examples>> training{};  ///< whatever gradients are taken on
  std::vector<std::shared_ptr<const Examples>> evaluation{};
  BatchOptions batch{};
  /// The draws in an epoch, if they are not one for each training example. With nothing to train on, the most rows of
  /// one graph that are evaluated at once.
  std::optional<int64_t> draws{};
  /// Tensors on the device that the caller can name. Whatever else is there, beyond the model, counts as data.
  std::vector<NamedBytes> known{};
  /// In a resumed run, what `auto` or a share came to before. It holds again if that much is still free.
  std::optional<int64_t> earlier_budget{};
};

/// Keeps the tensors on an executor's device within a number of bytes, for as long as it or one of its caps lives.
///
/// Make it once everything long-lived exists: data, model and optimizer. It caps the device's allocator, measures what
/// packs cost by running some, and from then on learns from every pack the executor runs. Probing zeroes the gradients,
/// and leaves no trace on weights, statistics or random numbers. On the CPU it needs `install_arena`.
class Budget {
 public:
  /// Throws `DoesNotFit`, with the cause and the settings that would fit, unless `options.check` is off.
  Budget(Executor& executor, const Workload& workload, const MemoryOptions& options = {});

  int64_t bytes() const;
  /// The smallest budget that works with the workload's `oversize` setting.
  int64_t min_bytes() const;
  /// The most that the device's allocator has held since the previous call, cached blocks included.
  int64_t take_peak();

  /// To hand to the loaders of the training split and of the others.
  std::shared_ptr<const ByteCap> training() const;
  std::shared_ptr<const ByteCap> evaluation() const;

 private:
  friend BudgetLedger& ledger_of(const Budget& budget);

  std::shared_ptr<BudgetLedger> ledger_;
  bool on_cpu_;
};

}  // namespace graphfit
