# What graphfit's static library is linked with. Its own build and its installed package both read this file.

# For libraries that distributions ship without a CMake package.
function(graphfit_find_library target header library)
  if(TARGET ${target})
    return()
  endif()
  string(TOUPPER ${library} name)
  find_path(${name}_INCLUDE_DIR ${header} REQUIRED)
  find_library(${name}_LIBRARY ${library} REQUIRED)
  add_library(${target} UNKNOWN IMPORTED)
  set_target_properties(${target} PROPERTIES IMPORTED_LOCATION "${${name}_LIBRARY}"
                                             INTERFACE_INCLUDE_DIRECTORIES "${${name}_INCLUDE_DIR}")
endfunction()

# `find` is find_package or find_dependency.
macro(graphfit_find_linked_libraries find)
  foreach(_graphfit_package Threads LibArchive ZLIB CURL EXPAT fmt hwy yaml-cpp)
    cmake_language(CALL ${find} ${_graphfit_package} ${ARGN})
  endforeach()
  if(NOT TARGET yaml-cpp::yaml-cpp)  # named so from 0.8 on
    add_library(yaml-cpp::yaml-cpp INTERFACE IMPORTED)
    target_link_libraries(yaml-cpp::yaml-cpp INTERFACE yaml-cpp)
  endif()
  graphfit_find_library(sentencepiece::sentencepiece sentencepiece_processor.h sentencepiece)
  graphfit_find_library(utf8proc::utf8proc utf8proc.h utf8proc)
  graphfit_find_library(xxHash::xxhash xxhash.h xxhash)
endmacro()
