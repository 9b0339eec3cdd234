# Settings shared by the project's own targets; none of them reaches a consumer.

function(graphfit_warnings target)
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-Wall -Wextra -Wpedantic -Wshadow>)
  set_target_properties(${target} PROPERTIES COMPILE_WARNING_AS_ERROR ${GRAPHFIT_WERROR})
endfunction()

# A target that includes LibTorch. All get the same flags, so that one precompiled header serves them.
function(graphfit_torch_target target)
  graphfit_warnings(${target})
  target_link_libraries(${target} PRIVATE LibTorch::cpu LibTorch::openmp $<BUILD_INTERFACE:Boost::headers> fmt::fmt)
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE OFF)
  target_compile_options(${target} PRIVATE -fPIC)
  if(GRAPHFIT_PCH AND target STREQUAL "graphfit")
    target_precompile_headers(graphfit PRIVATE <torch/nn/module.h> <torch/csrc/autograd/custom_function.h>
                              <torch/nn/modules/linear.h> <torch/nn/modules/container/sequential.h> <filesystem>
                              <future> <fmt/format.h> <fmt/ranges.h>)
  elseif(GRAPHFIT_PCH)
    target_precompile_headers(${target} REUSE_FROM graphfit)
  endif()
endfunction()

# Compiles the sources in each folder as one unit: LibTorch's templates cost seconds in every file that uses them.
function(graphfit_sources_by_folder target)
  target_sources(${target} PRIVATE ${ARGN})
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${GRAPHFIT_UNITY} UNITY_BUILD_MODE GROUP)
  foreach(source IN LISTS ARGN)
    get_filename_component(folder "${source}" DIRECTORY)
    string(MAKE_C_IDENTIFIER "${folder}" group)
    set_source_files_properties("${source}" PROPERTIES UNITY_GROUP "${group}")
  endforeach()
endfunction()
