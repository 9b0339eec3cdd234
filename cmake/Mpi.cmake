# Decides whether ranks are built. Sets GRAPHFIT_WITH_MPI, and GRAPHFIT_WITH_NCCL where there is CUDA too.

set(GRAPHFIT_WITH_MPI OFF)
set(GRAPHFIT_WITH_NCCL OFF)
set(MPI_CXX_SKIP_MPICXX ON)  # only the C interface is used
if(GRAPHFIT_MPI STREQUAL "AUTO")
  find_package(MPI QUIET COMPONENTS CXX)
elseif(GRAPHFIT_MPI)
  find_package(MPI REQUIRED COMPONENTS CXX)
endif()
if(GRAPHFIT_MPI AND MPI_CXX_FOUND)
  set(GRAPHFIT_WITH_MPI ON)
endif()

if(GRAPHFIT_WITH_MPI AND GRAPHFIT_WITH_CUDA)
  find_package(NCCL QUIET)
  set(GRAPHFIT_WITH_NCCL ${NCCL_FOUND})
endif()

if(GRAPHFIT_WITH_NCCL)
  set(GRAPHFIT_RANKS "MPI and NCCL")
elseif(GRAPHFIT_WITH_MPI)
  set(GRAPHFIT_RANKS "MPI")
else()
  set(GRAPHFIT_RANKS "none")
endif()
message(STATUS "graphfit: for several ranks, ${GRAPHFIT_RANKS}")
