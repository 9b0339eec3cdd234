#pragma once

#include <atomic>
#include <thread>

#include "graphfit/train/plan.h"
#include "train/job.h"

namespace graphfit {

/// Looks at the process's memory every few milliseconds, from before a job's data is read.
class HostWatch {
 public:
  HostWatch();

  /// Call it once the job is built.
  void note_lasting_heap();
  /// Fills in `Plan::outside` and `Plan::mapped`, once the job's epochs have been planned too.
  void list_in(Plan& plan, const Job& job);

 private:
  void look();

  int64_t heap_before_;
  int64_t anonymous_before_;
  int64_t lasting_heap_ = 0;
  std::atomic<int64_t> most_heap_ = 0;
  std::atomic<int64_t> most_anonymous_ = 0;
  std::jthread thread_;
};

void warn_of_vectors_that_wait_for_the_disk(const Job& job);

}  // namespace graphfit
