# Defines NCCL::nccl. A process loads only one NCCL, so the one that LibTorch's wheel brought along comes first.

get_filename_component(_wheel "${LibTorch_INCLUDE_DIR}/../../nvidia/nccl" ABSOLUTE)
find_path(NCCL_INCLUDE_DIR nccl.h HINTS "${_wheel}/include" ${CUDAToolkit_INCLUDE_DIRS})
find_library(NCCL_LIBRARY NAMES libnccl.so.2 nccl HINTS "${_wheel}/lib" "${CUDAToolkit_LIBRARY_DIR}")

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(NCCL REQUIRED_VARS NCCL_LIBRARY NCCL_INCLUDE_DIR)

if(NCCL_FOUND AND NOT TARGET NCCL::nccl)
  add_library(NCCL::nccl SHARED IMPORTED)
  set_target_properties(NCCL::nccl PROPERTIES IMPORTED_LOCATION "${NCCL_LIBRARY}"
                                              INTERFACE_INCLUDE_DIRECTORIES "${NCCL_INCLUDE_DIR}")
endif()
