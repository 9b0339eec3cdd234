# Only the modules that read files, so that the instrumented build is short. scripts/fuzz drives it.
file(GLOB parsers CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" ../../src/core/*.cpp ../../src/io/*.cpp
     ../../src/gpu/*.cpp ../../src/gpu/no_cuda/*.cpp ../../src/graph/*.cpp
     ../../src/graph/boost/*.cpp ../../src/data/*.cpp ../../src/data/*/*.cpp)
list(FILTER parsers EXCLUDE REGEX "data/(encoding/|examples/|preparation/|task.cpp)") # these need the built-in tasks
add_executable(graphfit_fuzzer targets.cpp)
graphfit_sources_by_folder(graphfit_fuzzer ${parsers})
graphfit_torch_target(graphfit_fuzzer)
target_include_directories(graphfit_fuzzer PRIVATE $<TARGET_PROPERTY:graphfit,INCLUDE_DIRECTORIES>)
get_target_property(libraries graphfit LINK_LIBRARIES)
list(REMOVE_ITEM libraries graphfit_kernels)
target_link_libraries(graphfit_fuzzer PRIVATE ${libraries})
target_compile_options(graphfit_fuzzer PRIVATE -O1 -gline-tables-only -fsanitize=fuzzer,address -D_GLIBCXX_ASSERTIONS)
target_link_options(graphfit_fuzzer PRIVATE -fsanitize=fuzzer,address)
