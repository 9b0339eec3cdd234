#include "graphfit/core/error.h"

#include <iostream>
#include <mutex>
#include <set>
#include <utility>

#include "core/text.h"

namespace graphfit {
namespace {

struct WarningSink {
  std::mutex mutex;
  WarningHandler handler = [seen = std::set<std::string>()](const std::string& message) mutable {
    if (seen.insert(message).second) std::cerr << "warning: " << printable(message) << '\n';
  };
};

WarningSink& warning_sink() {
  static WarningSink sink;
  return sink;
}

}  // namespace

void warn(const std::string& message) {
  const std::scoped_lock lock(warning_sink().mutex);
  if (warning_sink().handler) warning_sink().handler(message);
}

WarningHandler set_warning_handler(WarningHandler handler) {
  const std::scoped_lock lock(warning_sink().mutex);
  return std::exchange(warning_sink().handler, std::move(handler));
}

}  // namespace graphfit
