#include "app/signals.h"

#include <atomic>

namespace graphfit {
namespace {

std::atomic<bool> stop_has_been_asked = false;

/// Not so where nohup ignores it, or the program has a handler of its own.
bool would_end_the_process(int signal) {
  struct sigaction present{};
  return sigaction(signal, nullptr, &present) == 0 && present.sa_handler == SIG_DFL;
}

void restore_actions(const std::map<int, struct sigaction>& before) {
  for (const auto& [signal, action] : before) sigaction(signal, &action, nullptr);
}

}  // namespace

SurvivesFailedWrites::SurvivesFailedWrites() {
  struct sigaction ignore{};
  ignore.sa_handler = SIG_IGN;
  for (const int signal : {SIGPIPE, SIGXFSZ}) {
    if (would_end_the_process(signal)) sigaction(signal, &ignore, &before_[signal]);
  }
}

SurvivesFailedWrites::~SurvivesFailedWrites() { restore_actions(before_); }

// A second SIGTERM is no sign of impatience: Slurm sends one to each rank, and mpirun passes on its own.
StopSignals::StopSignals() {
  struct sigaction action{};
  action.sa_handler = [](int /*signal*/) { stop_has_been_asked = true; };
  action.sa_flags = SA_RESTART;
  sigaction(SIGTERM, &action, &before_[SIGTERM]);
  // Schedulers send the last three as a warning that time is running out.
  for (const int signal : {SIGHUP, SIGUSR1, SIGUSR2, SIGXCPU}) {
    if (would_end_the_process(signal)) sigaction(signal, &action, &before_[signal]);
  }
  action.sa_flags = static_cast<int>(SA_RESTART | SA_RESETHAND);
  sigaction(SIGINT, &action, &before_[SIGINT]);
}

StopSignals::~StopSignals() { restore_actions(before_); }

bool StopSignals::have_come() { return stop_has_been_asked; }

void StopSignals::forget() { stop_has_been_asked = false; }

}  // namespace graphfit
