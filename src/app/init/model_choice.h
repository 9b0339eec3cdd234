#pragma once

#include "app/init/config_text.h"
#include "app/init/draft.h"

namespace graphfit {

/// The model, and how it is trained.
void write_model(const Draft& draft, ConfigText& config);

}  // namespace graphfit
