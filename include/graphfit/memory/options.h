#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "graphfit/core/fields.h"

namespace graphfit {

/// "auto", a size such as "256MiB" (see `parse_bytes`), or a share of the free memory such as "80%".
class BudgetSize {
 public:
  BudgetSize() = default;
  // NOLINTBEGIN(google-explicit-constructor): options read as they do in a config
  BudgetSize(int64_t bytes) : BudgetSize(std::to_string(bytes)) {}
  /// Throws `InputError` for any other text.
  BudgetSize(const std::string& text);
  BudgetSize(const char* text) : BudgetSize(std::string(text)) {}
  // NOLINTEND(google-explicit-constructor)

  bool is_auto() const { return !bytes_ && !share_; }
  /// Set for a size.
  std::optional<int64_t> bytes() const { return bytes_; }
  /// Set for a percentage, as a fraction.
  std::optional<double> share() const { return share_; }
  const std::string& text() const { return text_; }

  Setting bind(const Field& field);

 private:
  std::string text_ = "auto";
  std::optional<int64_t> bytes_;
  std::optional<double> share_;
};

/// The `memory` section of a config.
struct MemoryOptions {
  BudgetSize budget{};
  bool check = true;   ///< refuse before step one a job that is not expected to fit; the cap holds either way
  bool trace = false;  ///< write each pack's predicted and measured bytes to the run directory

  void describe(Fields& f) {
    f("budget", budget);
    f("check", check);
    f("trace", trace);
  }
};

}  // namespace graphfit
