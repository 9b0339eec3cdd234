# Finds LibTorch's headers and libraries in a pip wheel, a conda prefix or an unpacked archive.
#
# LibTorch's own package files are not used: those of a CUDA build fail where there is no toolkit, and they change
# global compiler flags. The search order is LibTorch_ROOT, Torch_ROOT, Torch_DIR, CMAKE_PREFIX_PATH,
# LibTorch_FALLBACK, then the `torch` that python3 would import.
#
# Defines LibTorch::cpu, LibTorch::openmp, LibTorch_VERSION and, in a CUDA build of LibTorch, LibTorch::cuda and
# LibTorch_CUDA_MAJOR.

set(_hints ${Torch_ROOT} $ENV{Torch_ROOT})
foreach(_dir IN LISTS Torch_DIR ITEMS $ENV{Torch_DIR})
  list(APPEND _hints "${_dir}/../../..")
endforeach()
foreach(_dir IN LISTS CMAKE_PREFIX_PATH)
  # torch.utils.cmake_prefix_path names <root>/share/cmake.
  list(APPEND _hints "${_dir}" "${_dir}/../..")
endforeach()
if(NOT LibTorch_INCLUDE_DIR)
  execute_process(
    COMMAND python3 -c "import importlib.util as u; print(u.find_spec('torch').submodule_search_locations[0])"
    OUTPUT_VARIABLE _importable OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
endif()

find_path(LibTorch_INCLUDE_DIR torch/csrc/api/include/torch/version.h
          HINTS ${_hints} ${LibTorch_FALLBACK} ${_importable} PATH_SUFFIXES include)
find_library(LibTorch_CPU_LIBRARY torch_cpu HINTS "${LibTorch_INCLUDE_DIR}/../lib")
get_filename_component(_libraries "${LibTorch_CPU_LIBRARY}" DIRECTORY)
find_library(LibTorch_C10_LIBRARY c10 HINTS "${_libraries}" NO_DEFAULT_PATH)
find_library(LibTorch_CUDA_LIBRARY torch_cuda HINTS "${_libraries}" NO_DEFAULT_PATH)
find_library(LibTorch_C10_CUDA_LIBRARY c10_cuda HINTS "${_libraries}" NO_DEFAULT_PATH)

foreach(_header torch/csrc/api/include/torch/version.h torch/headeronly/version.h)
  if(EXISTS "${LibTorch_INCLUDE_DIR}/${_header}")
    file(READ "${LibTorch_INCLUDE_DIR}/${_header}" _text)
    if(_text MATCHES "define TORCH_VERSION[ \\\\\n]+\"([0-9.]+)")
      set(LibTorch_VERSION ${CMAKE_MATCH_1})
    endif()
  endif()
endforeach()

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(LibTorch
  REQUIRED_VARS LibTorch_CPU_LIBRARY LibTorch_C10_LIBRARY LibTorch_INCLUDE_DIR
  VERSION_VAR LibTorch_VERSION HANDLE_VERSION_RANGE
  REASON_FAILURE_MESSAGE "Pass -DLibTorch_ROOT=<folder with LibTorch's include and lib>, or use scripts/run.")

if(LibTorch_FOUND AND NOT TARGET LibTorch::cpu)
  add_library(LibTorch::cpu INTERFACE IMPORTED GLOBAL)
  # LibTorch's include folder also holds other libraries' headers, such as fmt's in a wheel and iconv's in a conda
  # prefix. They must not hide those of the libraries we link, so only links to its own go ahead of the system's.
  set(_own "${CMAKE_CURRENT_BINARY_DIR}/libtorch-include")
  set(LibTorch_LINKED_HEADERS "${_own}" CACHE INTERNAL "")
  file(MAKE_DIRECTORY "${_own}")
  foreach(_folder ATen c10 torch)
    file(CREATE_LINK "${LibTorch_INCLUDE_DIR}/${_folder}" "${_own}/${_folder}" SYMBOLIC)
  endforeach()
  target_include_directories(LibTorch::cpu INTERFACE "${_own}" "${_own}/torch/csrc/api/include")
  target_compile_options(LibTorch::cpu INTERFACE "$<$<COMPILE_LANGUAGE:CXX>:-idirafter${LibTorch_INCLUDE_DIR}>")
  target_link_libraries(LibTorch::cpu INTERFACE "${LibTorch_CPU_LIBRARY}" "${LibTorch_C10_LIBRARY}")
  if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang" AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 18)
    # From 18 on, Clang names some templates differently from the GCC that built LibTorch.
    target_compile_options(LibTorch::cpu INTERFACE $<$<COMPILE_LANGUAGE:CXX>:-fclang-abi-compat=17>)
  endif()
  # LibTorch finds its own dependencies when it is loaded; the linker need not resolve them.
  target_link_options(LibTorch::cpu INTERFACE "LINKER:--allow-shlib-undefined")

  # at::parallel_for is inline, and silently serial without OpenMP. A process must have only one OpenMP runtime, so
  # where LibTorch ships its own, that is the one to link.
  find_package(OpenMP REQUIRED COMPONENTS CXX)
  file(GLOB _shipped_runtime "${_libraries}/libgomp*.so.1")
  add_library(LibTorch::openmp INTERFACE IMPORTED GLOBAL)
  if(_shipped_runtime AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    target_compile_options(LibTorch::openmp INTERFACE ${OpenMP_CXX_FLAGS})
    target_link_libraries(LibTorch::openmp INTERFACE ${_shipped_runtime})
  else()
    target_link_libraries(LibTorch::openmp INTERFACE OpenMP::OpenMP_CXX)
  endif()

  if(LibTorch_CUDA_LIBRARY AND LibTorch_C10_CUDA_LIBRARY)
    file(STRINGS "${LibTorch_C10_CUDA_LIBRARY}" _runtime REGEX "^libcudart.*\\.so\\.[0-9]+" LIMIT_COUNT 1)
    if(_runtime MATCHES "\\.so\\.([0-9]+)")
      set(LibTorch_CUDA_MAJOR ${CMAKE_MATCH_1})
    endif()
    add_library(LibTorch::cuda INTERFACE IMPORTED GLOBAL)
    # libtorch_cuda registers its kernels on load, so it must be kept although no symbol of it may be used.
    target_link_libraries(LibTorch::cuda INTERFACE
      "-Wl,--push-state,--no-as-needed" "${LibTorch_CUDA_LIBRARY}" "-Wl,--pop-state" "${LibTorch_C10_CUDA_LIBRARY}")
  endif()
endif()
