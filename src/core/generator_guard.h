#pragma once

#include <ATen/Context.h>
#include <ATen/core/Generator.h>

#include <mutex>

#include "graphfit/core/tensor.h"

namespace graphfit {

inline void reseed_generator(at::Device device, uint64_t seed) {
  at::Generator generator = at::globalContext().defaultGenerator(device);
  const std::scoped_lock lock(generator.mutex());
  generator.set_current_seed(seed);
}

/// Puts LibTorch's global generator for a device back as it was when the guard was made.
class GeneratorGuard {
 public:
  explicit GeneratorGuard(at::Device device)
      : generator_(at::globalContext().defaultGenerator(device)), saved_(state()) {}
  GeneratorGuard(const GeneratorGuard&) = delete;
  GeneratorGuard& operator=(const GeneratorGuard&) = delete;
  ~GeneratorGuard() {
    const std::scoped_lock lock(generator_.mutex());
    generator_.set_state(saved_);
  }

  void reseed(uint64_t seed) const { reseed_generator(generator_.device(), seed); }

  bool has_moved() const { return !state().equal(saved_); }

 private:
  Tensor state() const {
    const std::scoped_lock lock(generator_.mutex());
    return generator_.get_state();
  }

  mutable at::Generator generator_;
  Tensor saved_;
};

}  // namespace graphfit
