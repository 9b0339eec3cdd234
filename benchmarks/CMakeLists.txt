find_package(benchmark REQUIRED)

add_executable(benchmark_spmm spmm.cpp)
graphfit_torch_target(benchmark_spmm)
target_link_libraries(benchmark_spmm PRIVATE graphfit::graphfit benchmark::benchmark)
