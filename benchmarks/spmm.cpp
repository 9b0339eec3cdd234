// Sum SpMM beside LibTorch's own CSR product, and on a GPU beside cuSPARSE with cached descriptors:
//
//     build/benchmark_spmm [--device=cuda] [DATA...]
//
// Each graph is made undirected. With no DATA it generates a power-law graph. The contenders take turns within each
// iteration, so that noise meets them alike, and `speedup` compares medians with the fastest of LibTorch's paths.

#include <benchmark/benchmark.h>
#include <torch/cuda.h>

#include <chrono>
#include <iostream>

#include "common.h"
#include "ops/device_switch.h"

namespace {

using graphfit::Graph;
using graphfit::Tensor;

std::vector<std::function<Tensor()>> contenders(const Graph& graph, const Tensor& x) {
  std::vector<std::function<Tensor()>> products{[=] { return spmm(graph, x); }};
  if (x.is_cuda()) {
    graphfit::always_cusparse = true;  // with the descriptors that the graph keeps
    products.emplace_back([=] {
      graphfit::set_deterministic(false);
      Tensor y = spmm(graph, x);
      graphfit::set_deterministic(true);
      return y;
    });
  }
  for (const at::ScalarType index : {at::kInt, at::kLong}) {
    const Tensor matrix =
        at::sparse_csr_tensor(graph.incoming().offsets.to(index), graph.incoming().indices.to(index),
                              at::ones({graph.num_edges()}, x.options()), {graph.num_nodes(), graph.num_nodes()},
                              x.options().layout(at::kSparseCsr));
    products.emplace_back([=] { return at::mm(matrix, x); });
    if (x.is_cpu()) products.emplace_back([=] { return at::_sparse_mm(matrix, x, "sum"); });
  }
  return products;
}

void compare(benchmark::State& state, const Graph& graph) {
  const auto products = contenders(graph, at::randn({graph.num_nodes(), state.range(0)}, graph.device()));
  const Tensor ours = products[0]();
  for (const auto& product : products) {
    if (((product() - ours).norm() / ours.norm()).item<double>() > 1e-4)
      return state.SkipWithError("the products differ");
  }

  std::vector<std::vector<double>> seconds(products.size());
  for ([[maybe_unused]] auto iteration : state) {
    for (size_t i = 0; i < products.size(); ++i) {
      const auto start = std::chrono::steady_clock::now();
      benchmark::DoNotOptimize(products[i]());
      if (graph.device().is_cuda()) torch::cuda::synchronize();
      seconds[i].push_back(std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    }
    state.SetIterationTime(seconds[0].back());
  }
  double theirs = median(seconds[1]);
  for (size_t i = 2; i < products.size(); ++i) theirs = std::min(theirs, median(seconds[i]));
  state.counters["graphfit_ms"] = 1e3 * median(seconds[0]);
  state.counters["libtorch_ms"] = 1e3 * theirs;
  state.counters["speedup"] = theirs / median(seconds[0]);
}

void add_graph(const std::string& name, const Graph& graph, at::Device device) {
  benchmark::RegisterBenchmark(name.c_str(), compare, make_undirected(graph.with_attributes({})).to(device))
      ->Arg(32)
      ->Arg(128)
      ->Arg(256)
      ->Iterations(31)
      ->UseManualTime()
      ->Unit(benchmark::kMillisecond);
}

}  // namespace

int main(int argc, char** argv) try {
  benchmark::Initialize(&argc, argv);
  graphfit::install_arena();  // for both sides: with the default allocator, page faults take most of the time
  std::vector<std::string> paths(argv + 1, argv + argc);
  constexpr std::string_view device_flag = "--device=";
  at::Device device = at::kCPU;
  if (!paths.empty() && paths[0].starts_with(device_flag)) {
    device = graphfit::choose_device(paths[0].substr(device_flag.size()));
    paths.erase(paths.begin());
  }
  benchmark::AddCustomContext("kernels", graphfit::kernel_name(device));
  if (paths.empty()) add_graph("power-law", power_law_graph(), device);
  for (const std::string& path : paths)
    add_graph(std::filesystem::path(path).stem(), graphfit::read_dataset(path).graph, device);
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
