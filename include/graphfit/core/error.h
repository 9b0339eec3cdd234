#pragma once

#include <functional>
#include <stdexcept>
#include <string>

namespace graphfit {

/// The base of everything graphfit throws. The command line exits with status 1 on it.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A bad argument, config or data file, or an unusable device. Exit status 2.
class InputError : public Error {
 public:
  using Error::Error;
};

/// The job does not fit a cap or the memory budget. Exit status 3.
class DoesNotFit : public Error {
 public:
  using Error::Error;
};

using WarningHandler = std::function<void(const std::string& message)>;

/// Reports something the user should know that does not stop the job. By default each message is printed once.
void warn(const std::string& message);

/// Sends warnings to `handler` in place of standard error, and returns the previous handler.
WarningHandler set_warning_handler(WarningHandler handler);

}  // namespace graphfit
