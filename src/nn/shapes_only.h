#pragma once

#include <functional>

namespace graphfit {

/// Runs `work` so that each large tensor which it makes from a size has a shape and no values, and so takes neither
/// memory nor time. Whatever reads such a tensor's values throws.
void with_shapes_only(const std::function<void()>& work);

}  // namespace graphfit
