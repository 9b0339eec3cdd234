#include "exec/job_scope.h"

#include <ATen/Context.h>
#include "graphfit/ops/message_passing.h"

namespace graphfit {
namespace {

thread_local std::shared_ptr<JobEnvironment> current_job;

}  // namespace

std::shared_ptr<JobEnvironment> JobScope::current() { return current_job; }

JobScope::JobScope(std::shared_ptr<JobEnvironment> job) {
  if (!job || job == current_job) return;
  job_ = std::move(job);
  outer_ = std::exchange(current_job, job_);
  MemoryAccount::switch_to(&job_->account);
  memory_of(at::kCPU);  // so that the account counts from here
  outer_headroom_ = Headroom::switch_to(job_->headroom ? &*job_->headroom : nullptr);
  was_deterministic_ = is_deterministic();
  set_deterministic(job_->deterministic);
  // A job that does not ask for it leaves the program's own choice alone.
  if (!job_->tf32 && !(outer_ && outer_->tf32)) return;
  allowed_tf32_ = at::globalContext().allowTF32CuBLAS();
  at::globalContext().setAllowTF32CuBLAS(job_->tf32);
}

JobScope::~JobScope() {
  if (!job_) return;
  if (allowed_tf32_) at::globalContext().setAllowTF32CuBLAS(*allowed_tf32_);
  set_deterministic(was_deterministic_);
  Headroom::switch_to(outer_headroom_);
  MemoryAccount::switch_to(outer_ ? &outer_->account : nullptr);
  current_job = outer_;
}

}  // namespace graphfit
