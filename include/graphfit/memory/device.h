#pragma once

#include <c10/core/Device.h>

#include <string>

namespace graphfit {

/// The device for "auto", "cpu", "cuda" or "cuda:1". Only "auto" falls back to the CPU; a GPU that was asked for and
/// cannot be used is an `InputError` that gives the cause.
c10::Device choose_device(const std::string& name);

}  // namespace graphfit
