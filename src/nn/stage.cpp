#include "graphfit/nn/stage.h"

#include "core/fail.h"

namespace graphfit {

RandomKey Context::key(const Stage& site) const {
  if (site.path().empty()) {
    fail<Error>(
        "{} draws random numbers, but has no path to name them by. Put it in a Model, or call assign_paths on the "
        "module that holds it.",
        site.name());
  }
  return RandomKey(seed).with(site.path()).with(step);
}

void assign_paths(torch::nn::Module& root) {
  for (const auto& item : root.named_modules("", /*include_self=*/false)) {
    if (auto* stage = dynamic_cast<Stage*>(item.value().get())) stage->path_ = item.key();
  }
}

}  // namespace graphfit
