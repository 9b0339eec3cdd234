// One GAT layer of 4 heads of 32 on the power-law graph, forward and backward. It prints JSON:
//
//     build/benchmark_attention [DEVICE]

#include <chrono>
#include <iostream>

#include "common.h"
#include "memory/device_memory.h"

int main(int argc, char** argv) try {
  using graphfit::Tensor;
  graphfit::install_arena();
  const at::Device device = graphfit::choose_device(argc > 1 ? argv[1] : "cpu");
  graphfit::DeviceMemory& memory = *graphfit::memory_of(device);
  const graphfit::Graph graph = make_undirected(power_law_graph()).to(device);
  const Tensor x = at::randn({graph.num_nodes(), 128}, device);
  const Tensor weight = (at::randn({128, 128}, device) / 11).requires_grad_();
  const Tensor attention = (at::randn({2, 4, 32}, device) / 6).requires_grad_();

  const int64_t before = memory.used();
  memory.take_peak_used();
  std::vector<double> seconds(5);
  for (double& taken : seconds) {
    const auto start = std::chrono::steady_clock::now();
    const Tensor h = at::linear(x, weight).view({-1, 4, 32});
    gat_attention(graph, (h * attention[0]).sum(2), (h * attention[1]).sum(2), h).sum().backward();
    weight.grad().sum().item<double>();  // waits for the device
    taken = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }
  std::cout << R"({"ms": )" << 1e3 * median(seconds) << R"(, "peak_bytes": )" << memory.take_peak_used() - before
            << "}\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
