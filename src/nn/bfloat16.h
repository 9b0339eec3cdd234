#pragma once

#include <ATen/autocast_mode.h>

namespace graphfit {

/// LibTorch's autocast while it lives, without its cache of rounded weights, which would outlive the pack.
class Bfloat16Products {
 public:
  static bool is_on(at::DeviceType device) { return at::autocast::is_autocast_enabled(device); }

  explicit Bfloat16Products(at::DeviceType device, bool enabled = true) : device_(device) {
    at::autocast::set_autocast_enabled(device_, enabled);
    at::autocast::set_autocast_dtype(device_, at::kBFloat16);
    at::autocast::set_autocast_cache_enabled(false);
  }
  Bfloat16Products(const Bfloat16Products&) = delete;
  Bfloat16Products& operator=(const Bfloat16Products&) = delete;
  ~Bfloat16Products() {
    at::autocast::set_autocast_enabled(device_, was_enabled_);
    at::autocast::set_autocast_dtype(device_, dtype_);
    at::autocast::set_autocast_cache_enabled(had_cache_);
  }

 private:
  at::DeviceType device_;
  bool was_enabled_ = is_on(device_);
  at::ScalarType dtype_ = at::autocast::get_autocast_dtype(device_);
  bool had_cache_ = at::autocast::is_autocast_cache_enabled();
};

}  // namespace graphfit
