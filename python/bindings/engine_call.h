#pragma once

#include <optional>

#include "bindings.h"
#include "core/threads.h"
#include "graphfit/core/error.h"
#include "memory/account.h"

namespace graphfit::python {

/// While it lives, the engine works for Python: without the GIL, with its warnings as Python's, and with the tensors
/// that the program holds already left out of any budget.
class EngineCall {
 public:
  EngineCall();
  EngineCall(const EngineCall&) = delete;
  EngineCall& operator=(const EngineCall&) = delete;
  ~EngineCall();

  /// Owns what outlasts a job.
  static MemoryAccount& programs_account();

 private:
  EngineLeads on_its_own_threads_;
  WarningHandler earlier_;
  std::optional<pybind11::gil_scoped_release> released_;
};

/// A Python object that C++ may copy and drop on any thread.
using SharedObject = std::shared_ptr<pybind11::object>;
SharedObject share(pybind11::object object);

}  // namespace graphfit::python
