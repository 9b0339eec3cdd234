// graphfit._engine. Its types are declared for Python in graphfit/_engine.pyi.

#include <c10/util/ScopeExit.h>
#include <torch/csrc/Exceptions.h>

#include <regex>

#include "bindings.h"
#include "core/threads.h"
#include "graphfit/app/cli.h"
#include "graphfit/core/error.h"

namespace graphfit::python {
namespace {

std::string without_sections(const std::string& message) {
  static const std::regex section(R"(\b(batch|sampler|memory)\.(?=[a-z]))");  // of a key, and not at a sentence's end
  return std::regex_replace(message, section, "");
}

void raise_as(const char* name, const Error& error) {
  py::set_error(py::module_::import("graphfit").attr(name), error.what());
}

void translate(std::exception_ptr thrown) {  // NOLINT(performance-unnecessary-value-param): pybind11's signature
  try {
    std::rethrow_exception(thrown);
  } catch (const InputError& error) {
    raise_as("InputError", error);
  } catch (const DoesNotFit& error) {
    raise_as("DoesNotFit", error);
  } catch (const Error& error) {
    raise_as("Error", error);
  } catch (const c10::Error&) {
    torch::translate_exception_to_python(thrown);
  }
}

int run_command(const std::vector<std::string>& arguments) {
  std::vector<const char*> words(arguments.size() + 1);
  std::ranges::transform(arguments, words.begin(), &std::string::c_str);
  const EngineLeads on_its_own_threads;
  return run_cli(static_cast<int>(arguments.size()), words.data());
}

}  // namespace

void with_argument_names(const std::function<void()>& work) {
  std::vector<std::string> warnings;
  {
    const auto restore = c10::make_scope_exit([earlier = set_warning_handler([&](const std::string& message) {
                                                 warnings.push_back(message);
                                               })] { set_warning_handler(earlier); });
    try {
      work();
    } catch (const InputError& error) {
      throw InputError(without_sections(error.what()));
    } catch (const DoesNotFit& error) {
      throw DoesNotFit(without_sections(error.what()));
    }
  }
  for (const std::string& message : warnings)
    py::module_::import("warnings").attr("warn")(without_sections(message), py::arg("stacklevel") = 2);
}

}  // namespace graphfit::python

PYBIND11_MODULE(_engine, module) {
  using namespace graphfit::python;
  graphfit::share_torchs_threads();
  py::register_local_exception_translator(translate);
  bind_memory(module);
  bind_packing(module);
  bind_ops(module);
  bind_data(module);
  bind_parts(module);
  bind_runs(module);
  module.def("run_command", run_command, py::call_guard<py::gil_scoped_release>());
}
