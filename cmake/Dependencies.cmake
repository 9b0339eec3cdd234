find_package(LibTorch 2.10 REQUIRED)
include(cmake/LinkedLibraries.cmake)
graphfit_find_linked_libraries(find_package REQUIRED)

# Only their headers are used, so an installed graphfit does not need them.
find_package(Boost 1.74 REQUIRED CONFIG)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

set(GRAPHFIT_WITH_ARROW OFF)
if(GRAPHFIT_PARQUET STREQUAL "AUTO")
  find_package(Arrow MODULE QUIET)
elseif(GRAPHFIT_PARQUET)
  find_package(Arrow MODULE REQUIRED)
endif()
if(GRAPHFIT_PARQUET AND Arrow_FOUND)
  set(GRAPHFIT_WITH_ARROW ON)
endif()
