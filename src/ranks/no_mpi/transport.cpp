#include "ranks/transport.h"

#include "core/fail.h"

namespace graphfit {

std::unique_ptr<Transport> connect_ranks() {
  fail(
      "this is one of several processes that mpirun or srun started, but graphfit was built without MPI. Install Open "
      "MPI and configure with -DGRAPHFIT_MPI=ON, or start one process.");
}

}  // namespace graphfit
