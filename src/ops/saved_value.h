#pragma once

#include <torch/csrc/autograd/custom_function.h>

#include <utility>

namespace graphfit {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

template <class T>
struct SavedValue : torch::CustomClassHolder {
  explicit SavedValue(T saved) : value(std::move(saved)) {}
  T value;
};

/// Keeps one value of any type for the backward pass.
template <class T>
void save_value(AutogradContext* context, T value) {
  context->saved_data["value"] = c10::IValue::make_capsule(c10::make_intrusive<SavedValue<T>>(std::move(value)));
}

template <class T>
const T& saved_value(AutogradContext* context) {
  return static_cast<const SavedValue<T>*>(context->saved_data["value"].toCapsule().get())->value;
}

}  // namespace graphfit
