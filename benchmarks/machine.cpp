// What this machine can do on all threads, at best: a large dense product, by graphfit or LibTorch, and reading memory.
// It prints JSON.

#include <graphfit/graphfit.h>

#include <chrono>
#include <iostream>

namespace {

double best_seconds(const std::function<void()>& work) {
  double best = HUGE_VAL;
  for (int round = 0; round < 12; ++round) {
    const auto start = std::chrono::steady_clock::now();
    work();
    best = std::min(best, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  return best;
}

}  // namespace

int main() {
  graphfit::install_arena();
  const at::Tensor x = at::ones({12288, 512});
  const at::Tensor weight = at::ones({512, 512});
  const double product =
      std::min(best_seconds([&] { graphfit::affine(x, weight); }), best_seconds([&] { x.mm(weight); }));
  const at::Tensor large = at::ones({int64_t{1} << 28});
  std::cout << R"({"gigaflops": )" << 2e-9 * static_cast<double>(x.numel() * 512) / product << R"(, "gigabytes": )"
            << 1e-9 * static_cast<double>(large.nbytes()) / best_seconds([&] { large.sum(); }) << "}\n";
}
