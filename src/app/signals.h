#pragma once

#include <csignal>
#include <map>

namespace graphfit {

/// While it lives, a write to a closed pipe or past `ulimit -f` fails, and does not end the process.
class SurvivesFailedWrites {
 public:
  SurvivesFailedWrites();
  SurvivesFailedWrites(const SurvivesFailedWrites&) = delete;
  SurvivesFailedWrites& operator=(const SurvivesFailedWrites&) = delete;
  ~SurvivesFailedWrites();

 private:
  std::map<int, struct sigaction> before_;
};

/// While it lives, the signals that would end the process only ask for a stop. A second SIGINT ends it at once.
class StopSignals {
 public:
  StopSignals();
  StopSignals(const StopSignals&) = delete;
  StopSignals& operator=(const StopSignals&) = delete;
  ~StopSignals();

  /// It stays so until `forget`, so that a signal late in one seed's run stops the next.
  static bool have_come();
  static void forget();

 private:
  std::map<int, struct sigaction> before_;
};

}  // namespace graphfit
