#include "graphfit/core/progress.h"

#include <mutex>
#include <utility>

namespace graphfit {
namespace {

std::mutex progress_mutex;
ProgressHandler progress_handler;

}  // namespace

void report_progress(const std::string& work, int64_t done, int64_t total) {
  const std::scoped_lock lock(progress_mutex);
  if (progress_handler) progress_handler(work, done, total);
}

ProgressHandler set_progress_handler(ProgressHandler handler) {
  const std::scoped_lock lock(progress_mutex);
  return std::exchange(progress_handler, std::move(handler));
}

}  // namespace graphfit
