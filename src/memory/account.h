#pragma once

#include <map>
#include <memory>
#include "memory/device_memory.h"

namespace graphfit {

/// One job's share of the process's tensors, so that jobs that take turns each see the devices as they would alone.
///
/// A job owns what it has allocated and not freed while its account was open. An open account's `memory_of` leaves out
/// what other jobs own, and a cap that is set through that holds only while the account is open.
class MemoryAccount {
 public:
  MemoryAccount();
  MemoryAccount(const MemoryAccount&) = delete;
  MemoryAccount& operator=(const MemoryAccount&) = delete;
  ~MemoryAccount();

  /// Closes this thread's open account, and opens another. Either may be null. Returns the one that was open.
  static MemoryAccount* switch_to(MemoryAccount* account);
  /// `device` as the open account sees it, or itself if there is none.
  static DeviceMemory& seen_now(DeviceMemory& device);

  /// Takes whatever no job owns on the device, such as the other tensors of a program that runs one. It must be closed.
  void claim_the_rest(DeviceMemory& device);

 private:
  class View;
  std::map<DeviceMemory*, std::unique_ptr<View>> views_;
};

}  // namespace graphfit
