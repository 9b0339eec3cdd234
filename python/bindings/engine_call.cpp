#include "engine_call.h"

#include "graphfit/memory/arena.h"

namespace graphfit::python {

EngineCall::EngineCall() {
  install_arena();
  MemoryAccount* open = MemoryAccount::switch_to(nullptr);  // a job's, in one of its callbacks
  programs_account().claim_the_rest(*memory_of(c10::kCPU));
  MemoryAccount::switch_to(open);
  earlier_ = set_warning_handler([](const std::string& message) {
    const py::gil_scoped_acquire gil;
    py::module_::import("graphfit._errors").attr("warn")(py::bytes(message));
  });
  released_.emplace();
}

EngineCall::~EngineCall() {
  set_warning_handler(std::move(earlier_));
  released_.reset();
}

MemoryAccount& EngineCall::programs_account() {
  static auto* const account = new MemoryAccount;
  return *account;
}

SharedObject share(py::object object) {
  return {new py::object(std::move(object)), [](py::object* own) {
            if (Py_IsInitialized() == 0) return;  // at exit, nothing may be freed any more
            const py::gil_scoped_acquire gil;
            delete own;
          }};
}

}  // namespace graphfit::python
