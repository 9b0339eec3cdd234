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

# A distribution's SentencePiece exports a protobuf of its own, and a process with two aborts as it starts. So where
# LibTorch loads a shared protobuf, as conda's does, SentencePiece must come from the same place.
function(graphfit_take_sentencepiece_beside_libtorch)
  get_filename_component(libraries "${LibTorch_CPU_LIBRARY}" REALPATH)
  get_filename_component(libraries "${libraries}" DIRECTORY)
  file(GLOB protobuf "${libraries}/libprotobuf.so*")
  if(NOT protobuf OR SENTENCEPIECE_LIBRARY)
    return()
  elseif(NOT EXISTS "${libraries}/libsentencepiece.so")
    message(FATAL_ERROR "The LibTorch in ${libraries} has its own protobuf, which the system's SentencePiece would clash "
                        "with. Install conda-forge's libsentencepiece there, or use PyTorch's wheel.")
  endif()
  file(CREATE_LINK "${libraries}/../include/sentencepiece_processor.h"
       "${LibTorch_LINKED_HEADERS}/sentencepiece_processor.h" SYMBOLIC)
  set(SENTENCEPIECE_INCLUDE_DIR "${LibTorch_LINKED_HEADERS}" CACHE PATH "SentencePiece's header")
  set(SENTENCEPIECE_LIBRARY "${libraries}/libsentencepiece.so" CACHE FILEPATH "SentencePiece's library")
endfunction()

# After LibTorch. `find` is find_package or find_dependency.
macro(graphfit_find_linked_libraries find)
  foreach(_graphfit_package Threads LibArchive ZLIB CURL EXPAT LibXml2 SQLite3 fmt hwy yaml-cpp)
    cmake_language(CALL ${find} ${_graphfit_package} ${ARGN})
  endforeach()
  cmake_language(CALL ${find} ICU ${ARGN} COMPONENTS uc i18n)
  if(NOT TARGET yaml-cpp::yaml-cpp)  # named so from 0.8 on
    add_library(yaml-cpp::yaml-cpp INTERFACE IMPORTED)
    target_link_libraries(yaml-cpp::yaml-cpp INTERFACE yaml-cpp)
  endif()
  graphfit_take_sentencepiece_beside_libtorch()
  graphfit_find_library(sentencepiece::sentencepiece sentencepiece_processor.h sentencepiece)
  graphfit_find_library(utf8proc::utf8proc utf8proc.h utf8proc)
  graphfit_find_library(xxHash::xxhash xxhash.h xxhash)
endmacro()
