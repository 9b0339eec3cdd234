find_package(GTest REQUIRED)

file(GLOB tests CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" */*.cpp)
add_executable(graphfit_tests)
graphfit_sources_by_folder(graphfit_tests ${tests})
graphfit_torch_target(graphfit_tests)
# Tests spend their time in the library, so their own code is built for a quick compile.
target_compile_options(graphfit_tests PRIVATE $<$<CONFIG:Release>:-O1>)
target_include_directories(graphfit_tests PRIVATE . ../src ../examples)
target_link_libraries(graphfit_tests PRIVATE graphfit::graphfit graphfit_kernels GTest::gmock LibArchive::LibArchive
                                             nlohmann_json::nlohmann_json)
target_compile_definitions(graphfit_tests PRIVATE GRAPHFIT_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                                                  GRAPHFIT_BINARY_DIR="${PROJECT_BINARY_DIR}")

add_library(fake_nvml MODULE fake_nvml.cpp)
graphfit_warnings(fake_nvml)
set_target_properties(fake_nvml PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
add_dependencies(graphfit_tests graphfit_cli fake_nvml)
if(GRAPHFIT_EXAMPLES)
  add_dependencies(graphfit_tests example_custom_layer example_node_classification example_own_loop
                   example_weighted_graphs)
endif()
add_test(NAME graphfit_tests COMMAND graphfit_tests)
