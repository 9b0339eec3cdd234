#pragma once

#include <torch/csrc/utils/pybind.h>

#include <functional>

namespace graphfit::python {

void bind_memory(pybind11::module_& module);
void bind_packing(pybind11::module_& module);
void bind_ops(pybind11::module_& module);
void bind_data(pybind11::module_& module);
void bind_parts(pybind11::module_& module);
void bind_runs(pybind11::module_& module);

/// Runs engine code whose messages name config keys, such as `batch.max_nodes`. Its errors and warnings reach Python
/// with the names of the arguments, which are the same without their section.
void with_argument_names(const std::function<void()>& work);

}  // namespace graphfit::python
