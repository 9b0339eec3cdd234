find_package(LibTorch 2.10 REQUIRED)
include(cmake/LinkedLibraries.cmake)
graphfit_find_linked_libraries(find_package REQUIRED)

# Only their headers are used, so an installed graphfit does not need them.
find_package(Boost 1.74 REQUIRED CONFIG)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
