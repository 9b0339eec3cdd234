find_package(benchmark REQUIRED)

foreach(name attention encoding kernels loading machine spmm top)
  add_executable(benchmark_${name} ${name}.cpp)
  graphfit_torch_target(benchmark_${name})
  target_include_directories(benchmark_${name} PRIVATE ../src)
  target_link_libraries(benchmark_${name} PRIVATE graphfit::graphfit benchmark::benchmark nlohmann_json::nlohmann_json)
endforeach()
