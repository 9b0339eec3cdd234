#pragma once

#include <memory>
#include <optional>

#include "core/headroom.h"
#include "memory/account.h"

namespace graphfit {

/// What a job would otherwise have to change for the whole process.
struct JobEnvironment {
  MemoryAccount account;
  bool deterministic = true;
  bool tf32 = false;
  std::optional<Headroom> headroom;
};

/// While it lives, this thread works for a job: under its caps and with its kernels. Scopes nest.
class JobScope {
 public:
  /// With null, nothing changes.
  explicit JobScope(std::shared_ptr<JobEnvironment> job);
  JobScope(const JobScope&) = delete;
  JobScope& operator=(const JobScope&) = delete;
  ~JobScope();

  /// Null outside any.
  static std::shared_ptr<JobEnvironment> current();

 private:
  std::shared_ptr<JobEnvironment> job_;  // null if nothing changed
  std::shared_ptr<JobEnvironment> outer_;
  const Headroom* outer_headroom_ = nullptr;
  bool was_deterministic_ = true;
  std::optional<bool> allowed_tf32_;
};

}  // namespace graphfit
