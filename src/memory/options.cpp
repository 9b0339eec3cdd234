#include "graphfit/memory/options.h"

#include "core/fail.h"
#include "core/text.h"
#include "graphfit/core/bytes.h"

namespace graphfit {

BudgetSize::BudgetSize(const std::string& text) : text_(trim(text)) {
  if (lower_case(text_) == "auto") return;
  if (text_.ends_with('%')) {
    share_ = parse_real(trim(std::string_view(text_).substr(0, text_.size() - 1))).value_or(0) / 100;
    if (*share_ > 0 && *share_ <= 1) return;
    fail("a percentage must be above 0% and at most 100%, but got {}.", excerpt(text));
  }
  bytes_ = parse_bytes(text_);
  if (bytes_.value_or(0) < 1)
    fail("must be auto, or a size such as 512MiB, 2GB, 1.5g or 80%, but got {}.", excerpt(text));
  // Nobody means a budget of 8 bytes.
  if (*bytes_ < 1024 && parse_real(text_)) {
    fail("{0} would be {1}. Add a unit, as in {0}MiB or {0}GiB, or write a share as a percentage.", text_,
         counted(*bytes_, "byte"));
  }
}

Setting BudgetSize::bind(const Field& field) {
  if (field.given() == nullptr) return Setting::scalar(text_);
  const std::string& text = field.text();
  try {
    *this = BudgetSize(text);
  } catch (const InputError& error) {
    field.fail(error.what());
  }
  return Setting::scalar(text_);
}

}  // namespace graphfit
