find_package(GTest REQUIRED)
find_package(Boost REQUIRED CONFIG COMPONENTS context)

function(graphfit_test_sources target)
  file(GLOB tests CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" ${ARGN})
  graphfit_sources_by_folder(${target} ${tests})
  graphfit_torch_target(${target})
  # Tests spend their time in the library, so their own code is built for a quick compile.
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O1>)
  target_include_directories(${target} PRIVATE . ../src ../examples "${PROJECT_BINARY_DIR}/src/generated")
  target_link_libraries(${target} PRIVATE graphfit::graphfit GTest::gmock LibArchive::LibArchive
                                          nlohmann_json::nlohmann_json)
  target_compile_definitions(${target} PRIVATE GRAPHFIT_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                                               GRAPHFIT_BINARY_DIR="${PROJECT_BINARY_DIR}")
endfunction()

# The tests of ops go into both programs below.
add_library(graphfit_op_tests OBJECT)
graphfit_test_sources(graphfit_op_tests support/*.cpp ops/*.cpp)

add_executable(graphfit_tests)
graphfit_test_sources(graphfit_tests app/*.cpp batching/*.cpp data/*.cpp graph/*.cpp large/*.cpp memory/*.cpp nn/*.cpp
                      pretrained/*.cpp sequences/*.cpp train/*.cpp)
target_link_libraries(graphfit_tests PRIVATE graphfit_op_tests)
add_test(NAME graphfit_tests COMMAND graphfit_tests)

add_library(fake_nvml MODULE fake_nvml.cpp)
graphfit_warnings(fake_nvml)
set_target_properties(fake_nvml PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
add_dependencies(graphfit_tests graphfit_cli fake_nvml)
if(GRAPHFIT_EXAMPLES)
  add_dependencies(graphfit_tests example_custom_layer example_node_classification example_noisy_labels
                   example_own_loop example_translation example_weighted_graphs)
endif()

# The CUDA source on the CPU, under sanitizers. It needs no toolkit.
file(GLOB emulation CONFIGURE_DEPENDS emulation/*.cpp)
add_executable(graphfit_emulation_tests ${emulation})
graphfit_warnings(graphfit_emulation_tests)
target_include_directories(graphfit_emulation_tests PRIVATE . ../src ../include)
target_compile_options(graphfit_emulation_tests PRIVATE -O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all)
target_link_options(graphfit_emulation_tests PRIVATE -fsanitize=address,undefined)
target_link_libraries(graphfit_emulation_tests PRIVATE graphfit_op_tests Boost::context)
add_test(NAME graphfit_emulation_tests COMMAND graphfit_emulation_tests)
