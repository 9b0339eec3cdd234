#include "bindings.h"
#include "graphfit/core/bytes.h"
#include "memory/call_budget.h"

namespace graphfit::python {

void bind_memory(py::module_& module) {
  module.def("format_bytes", format_bytes);
  module.def("format_bytes_up", format_bytes_up);
  module.def("says_out_of_memory", [](const std::string& text) { return is_out_of_memory(c10::Error(text)); });

  py::class_<BudgetSize>(module, "BudgetSize").def(py::init<const std::string&>());

  py::class_<Meter>(module, "Meter")
      .def("added", &Meter::added)
      .def("peak", &Meter::peak)
      .def("take_peak", &Meter::take_peak);

  py::class_<CallBudget>(module, "CallBudget")
      .def(py::init<BudgetSize, c10::Device>())
      .def("meter", [](const CallBudget& budget) { return std::make_unique<Meter>(budget.memory()); })
      .def("describe_shortage", [](const CallBudget& budget) { return describe_shortage(budget.memory()); });

  py::class_<Allotment>(module, "Allotment")
      .def(py::init<CallBudget&, int64_t, std::optional<int64_t>>(), py::keep_alive<1, 2>())
      .def("bytes", &Allotment::bytes)
      .def("is_all_that_is_free", &Allotment::is_all_that_is_free)
      .def("added", [](Allotment& allotment) { return allotment.meter().added(); })
      .def("peak", [](Allotment& allotment) { return allotment.meter().peak(); })
      .def("take_peak", [](Allotment& allotment) { return allotment.meter().take_peak(); })
      .def("room", &Allotment::room)
      .def("budget_for", &Allotment::budget_for)
      .def("recover", &Allotment::recover)
      .def("lift", &Allotment::lift);
}

}  // namespace graphfit::python
