find_package(GTest REQUIRED)
find_package(Boost REQUIRED CONFIG COMPONENTS context)

# Compiles against graphfit. Each program links it itself, with a real GPU's back end or with the simulated card.
function(graphfit_test_objects target)
  add_library(${target} OBJECT)
  file(GLOB tests CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" ${ARGN})
  graphfit_sources_by_folder(${target} ${tests})
  graphfit_torch_target(${target})
  # Tests spend their time in the library, so their own code is built for a quick compile.
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O1>)
  target_include_directories(${target} PRIVATE . ../src ../include ../examples "${PROJECT_BINARY_DIR}/src/generated")
  target_link_libraries(${target} PRIVATE GTest::gmock LibArchive::LibArchive nlohmann_json::nlohmann_json)
  target_compile_definitions(${target} PRIVATE GRAPHFIT_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                                               GRAPHFIT_BINARY_DIR="${PROJECT_BINARY_DIR}")
endfunction()

graphfit_test_objects(graphfit_op_tests support/*.cpp ops/*.cpp)
graphfit_test_objects(graphfit_other_tests app/*.cpp batching/*.cpp data/*.cpp extending/*.cpp gpu/*.cpp graph/*.cpp large/*.cpp
                      memory/*.cpp nn/*.cpp pretrained/*.cpp ranking/*.cpp related/*.cpp sequences/*.cpp stress/*.cpp train/*.cpp)
graphfit_test_objects(graphfit_card_tests card/*.cpp)
graphfit_test_objects(graphfit_card simulated/*.cpp)

# The CUDA source on the CPU, once for speed and once under sanitizers. It needs no toolkit.
set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
foreach(target graphfit_emulator graphfit_checked_emulator)
  add_library(${target} OBJECT emulation/emulator.cpp emulation/kernel_source.cpp)
  graphfit_warnings(${target})
  target_include_directories(${target} PRIVATE . ../src ../include)
  target_link_libraries(${target} PRIVATE Boost::context)
endforeach()
target_compile_options(graphfit_emulator PRIVATE $<$<CONFIG:Release>:-O2>)
target_compile_options(graphfit_checked_emulator PRIVATE -O1 -g1 ${sanitizers})

function(graphfit_test_program target source)
  add_executable(${target} ${source})
  graphfit_warnings(${target})
  target_include_directories(${target} PRIVATE . ../src ../include)
  target_link_libraries(${target} PRIVATE ${ARGN})
endfunction()

# The library's own archive, and all that it links but CUDA. The card defines what its back end would have.
get_target_property(without_cuda graphfit LINK_LIBRARIES)
list(FILTER without_cuda EXCLUDE REGEX "LibTorch::cuda|CUDA::|NCCL::")
function(graphfit_simulated_program target source)
  graphfit_test_program(${target} ${source} ${ARGN} graphfit_card $<TARGET_FILE:graphfit> ${without_cuda})
  add_dependencies(${target} graphfit)
endfunction()

graphfit_test_program(graphfit_tests mains/tests.cpp graphfit_op_tests graphfit_other_tests graphfit::graphfit)
graphfit_simulated_program(graphfit_simulated ../src/main.cpp graphfit_emulator)
graphfit_simulated_program(graphfit_simulated_tests mains/simulated_tests.cpp graphfit_op_tests graphfit_other_tests
                           graphfit_card_tests graphfit_emulator)
graphfit_simulated_program(graphfit_emulation_tests mains/emulation_tests.cpp graphfit_op_tests
                           graphfit_checked_emulator)
target_sources(graphfit_emulation_tests PRIVATE emulation/planted_faults_test.cpp)
target_compile_options(graphfit_emulation_tests PRIVATE -O1 -g1 ${sanitizers})
target_link_options(graphfit_emulation_tests PRIVATE ${sanitizers})
foreach(program graphfit_emulation_tests graphfit_simulated_tests graphfit_tests)
  add_test(NAME ${program} COMMAND ${program})
endforeach()

add_library(fake_nvml MODULE fake_nvml.cpp)
graphfit_warnings(fake_nvml)
set_target_properties(fake_nvml PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
add_dependencies(graphfit_tests graphfit_cli fake_nvml)
add_dependencies(graphfit_simulated_tests graphfit_simulated)
if(GRAPHFIT_EXAMPLES)
  graphfit_simulated_program(simulated_noisy_labels $<TARGET_OBJECTS:example_noisy_labels> graphfit_emulator)
  add_dependencies(graphfit_simulated_tests simulated_noisy_labels)
  add_dependencies(graphfit_tests graphfit_examples)
endif()
