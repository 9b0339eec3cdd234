#include "graphfit/core/fields.h"

#include "core/fail.h"
#include "core/text.h"

namespace graphfit {

std::string detail::format_real(double value) { return fmt::to_string(value); }

Fields::Fields(Field field) : field_(std::move(field)) {
  if (field_.is(Setting::Shape::list)) field_.fail("takes keys with values, but got a list.");
}

void Fields::check(bool holds, std::string_view name, const std::string& message) {
  check(holds, name.empty() ? field_ : field_.member(name), message);
}

void Fields::check(bool holds, const Field& blamed, const std::string& message) {
  if (!holds && !failure_) failure_.emplace(blamed, message);
}

void Fields::record(std::string_view name, Setting resolved) { resolved_.set(name, std::move(resolved)); }

Setting Fields::finish() {
  std::vector<std::string> names;
  names.reserve(resolved_.items.size());
  for (const Setting& item : resolved_.items) names.push_back(item.key);

  // A lone word is fine for a registered part, where it is the type.
  if (field_.is(Setting::Shape::scalar) && owner_.empty()) {
    field_.fail(
        fmt::format("takes keys with values, but got {}. {}", excerpt(field_.text()),
                    names.empty() ? "Write {key: value}." : fmt::format("Its keys: {}.", fmt::join(names, ", "))));
  }
  if (field_.is(Setting::Shape::map)) {
    for (const Setting& item : field_.given()->items) {
      if (resolved_.find(item.key) != nullptr) continue;
      Setting key;
      key.origin = item.key_origin;
      std::string hint = suggest(item.key, names);
      for (const Setting& section : resolved_.items) {
        if (section.find(item.key) != nullptr) hint = fmt::format("Did you mean \"{}.{}\"?", section.key, item.key);
      }
      if (names == std::vector<std::string>{"type"}) hint = "It has none; is another type meant?";
      if (item.key.find(':') != std::string::npos) hint = "YAML needs a space after each colon.";
      Field(&key, nullptr, field_.path())
          .fail(fmt::format("{} {}. {}", owner_.empty() ? "unknown key" : owner_ + " has no option", excerpt(item.key),
                            hint));
    }
  }
  if (failure_) failure_->first.fail(failure_->second);
  std::erase_if(resolved_.items, [](const Setting& item) { return item.shape == Setting::Shape::null; });
  return std::move(resolved_);
}

}  // namespace graphfit
