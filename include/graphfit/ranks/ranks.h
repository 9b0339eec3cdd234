#pragma once

#include <cstdint>
#include <string_view>

namespace graphfit {

/// While it lives, this process is one rank of the job that mpirun or srun started: loaders deal each step among the
/// ranks, and executors sum the gradient over them. All ranks must then make the same calls to budgets, loaders,
/// executors and trainers, in the same order. Without a launcher it does nothing. Make it once, first in `main`.
class Ranks {
 public:
  /// Throws `InputError` if a launcher started several processes of a build without MPI.
  Ranks();
  Ranks(const Ranks&) = delete;
  Ranks& operator=(const Ranks&) = delete;
  ~Ranks();

  /// From 0. Rank 0 is the one to print and to write files.
  static int64_t own();
  static int64_t count();

  /// Prints an error, once if all ranks have it. Unless all do, it then ends them all with `status`, since the others
  /// would wait for this one for ever.
  static void report_error(std::string_view message, int status);
};

}  // namespace graphfit
