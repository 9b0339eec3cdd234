#pragma once

// The program itself on a ring of nodes, with its memory watched from outside.

#include <nlohmann/json.hpp>

#include "support/tables.h"

namespace graphfit::test {

inline constexpr int64_t mebibyte = 1 << 20;

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define SKIP_UNDER_SANITIZERS() GTEST_SKIP() << "the sanitizer's own memory would count"
#else
#define SKIP_UNDER_SANITIZERS() static_cast<void>(0)
#endif

class Stress : public ::testing::Test {
 protected:
  Stress() {
    write_ring(150, 3);
    folder.write("job.yaml", R"(
device: cpu
data: {path: ring}
task: node_classification
model: {layers: [{type: gcn, width: 16}, {type: gcn}]}
memory: {budget: 64MiB}
train: {epochs: 1}
output: run
)");
  }

  void write_ring(int nodes, int classes) const {
    folder.write("ring/nodes.csv", lines_of("id,x,label", nodes, [&](int node) {
                   return fmt::format("{},{},k{}", node, node * 7 % 99, node % classes);
                 }));
    folder.write("ring/edges.csv", lines_of("source,target", nodes,
                                            [&](int node) { return fmt::format("{},{}", node, (node + 1) % nodes); }));
  }

  Outcome graphfit(std::vector<std::string> words, const std::vector<std::string>& more = {}) const {
    words.insert(words.end(), more.begin(), more.end());
    return run_program("graphfit", words, folder.path());
  }

  /// What a command prints as JSON.
  nlohmann::json answer(const std::vector<std::string>& words, const std::vector<std::string>& more = {}) const {
    const Outcome outcome = graphfit(words, more);
    if (outcome.status != 0) throw std::runtime_error(outcome.err);
    return nlohmann::json::parse(outcome.out);
  }

  /// Beyond an idle process.
  int64_t growth_of(const Outcome& outcome) const {
    static const int64_t idle_bytes = graphfit({"list"}).peak_bytes;
    return outcome.peak_bytes - idle_bytes;
  }

  Scratch folder;
};

}  // namespace graphfit::test
