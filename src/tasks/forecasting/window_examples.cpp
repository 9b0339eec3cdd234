#include "tasks/forecasting/window_examples.h"

#include "core/fail.h"
#include "core/tensors.h"
#include "core/threads.h"
#include "graph/collation.h"

namespace graphfit {
namespace {

float last_known(const float* window, int64_t steps, int64_t stride, double fallback) {
  while (steps > 0 && std::isnan(window[(steps - 1) * stride])) --steps;
  return steps == 0 ? static_cast<float>(fallback) : window[(steps - 1) * stride];
}

class WindowExamples final : public Examples {
 public:
  WindowExamples(Windows windows, const Tensor& is_member)
      : windows_(std::move(windows)),
        node_starts_(to_vector<int64_t>(windows_.graph.attribute(Level::node, attribute::sequence(0)).select(1, 0))),
        size_(size_of(windows_.graph)) {
    size_.targets = size_.nodes * windows_.horizon;
    const auto members = elements<const bool>(is_member);
    const Tensor has_value =
        (~windows_.targets.isnan()).view({-1, windows_.steps, windows_.targets.size(1)}).any(2).any(0);
    for (int64_t next = windows_.window; next + windows_.horizon <= windows_.steps; ++next) {
      if (std::ranges::all_of(members.subspan(next, windows_.horizon), std::identity{}) &&
          std::ranges::any_of(elements<const bool>(has_value).subspan(next, windows_.horizon), std::identity{}))
        starts_.push_back(next - windows_.window);
    }
  }

  int64_t count() const override { return std::ssize(starts_); }
  Level level() const override { return Level::graph; }
  std::string noun() const override { return "window"; }
  int64_t row(int64_t /*example*/) const override { return -1; }
  int64_t label(int64_t /*example*/) const override { return -1; }
  std::string name(int64_t example) const override {
    return fmt::format("the window from step {}", starts_.at(example));
  }
  std::vector<int64_t> target_numbers(std::span<const Draw> draws) const override {
    std::vector<int64_t> numbers;
    for (const Draw& draw : draws) {
      for (int64_t i = 0; i < size_.targets; ++i) numbers.push_back(draw.example * size_.targets + i);
    }
    return numbers;
  }
  int64_t example_of_target(int64_t number) const override { return number / size_.targets; }
  std::string target_name(int64_t number) const override {
    const int64_t step = starts_.at(example_of_target(number)) + windows_.window + number % windows_.horizon;
    return size_.nodes == 1
               ? fmt::format("step {}", step)
               : fmt::format("node {}, step {}", windows_.names(number % size_.targets / windows_.horizon), step);
  }
  PackSize shared_size() const override { return {}; }
  PackSize size(int64_t /*example*/) const override { return size_; }

  std::future<Pack> collate(std::span<const Draw> draws, const StepKey& /*step*/, std::launch policy) const override {
    std::vector<int64_t> starts;
    std::vector<int64_t> positions;
    for (const Draw& draw : draws) {
      starts.push_back(starts_.at(draw.example));
      positions.push_back(draw.position);
    }
    const std::array shape{std::ssize(draws) * size_.targets, windows_.targets.size(1)};
    return std::async(policy, [this, starts, policy,
                               collation = Collation(windows_.graph, std::vector<int64_t>(draws.size()), positions),
                               targets = at::empty(shape, at::kFloat), last_values = at::empty(shape, at::kFloat)] {
      const BackgroundWork beside(policy == std::launch::async);
      Pack pack{collation.finish(), {}, targets, last_values};
      fill(pack, starts);
      return pack;
    });
  }

 private:
  void fill(const Pack& pack, const std::vector<int64_t>& starts) const {
    for (const auto& [name, pool] : pack.graph.attributes().pools) {
      const auto spans = elements<int64_t>(pack.graph.attribute(Level::node, name));
      for (size_t node = 0; node < spans.size() / 2; ++node) spans[2 * node] += starts[node / node_starts_.size()];
    }
    const int64_t channels = windows_.targets.size(1);
    auto* target = pack.targets.data_ptr<float>();
    auto* baseline = pack.baseline.data_ptr<float>();
    const Tensor last_values = pack.graph.attribute(Level::node, attribute::last_value);
    float* last_value = last_values.defined() ? last_values.data_ptr<float>() : nullptr;
    for (const int64_t start : starts) {
      for (const int64_t node_start : node_starts_) {
        const float* window = windows_.targets.const_data_ptr<float>() + (node_start + start) * channels;
        target = std::copy_n(window + windows_.window * channels, windows_.horizon * channels, target);
        for (int64_t channel = 0; channel < channels; ++channel) {
          const float last = last_known(window + channel, windows_.window, channels, windows_.fallbacks[channel]);
          if (last_value != nullptr) *last_value++ = last;
          for (int64_t ahead = 0; ahead < windows_.horizon; ++ahead) baseline[ahead * channels + channel] = last;
        }
        baseline += windows_.horizon * channels;
      }
    }
  }

  Windows windows_;
  std::vector<int64_t> node_starts_;  // in the pools
  PackSize size_;
  std::vector<int64_t> starts_;  // in time
};

class NextWindow final : public Examples {
 public:
  NextWindow(Graph graph, int64_t horizon) : graph_(std::move(graph)), outputs_(graph_.num_nodes() * horizon) {}

  int64_t count() const override { return 1; }
  Level level() const override { return Level::graph; }
  int64_t row(int64_t /*example*/) const override { return -1; }
  int64_t label(int64_t /*example*/) const override { return -1; }
  std::string name(int64_t /*example*/) const override { return "the last window"; }
  PackSize shared_size() const override { return {}; }
  PackSize size(int64_t /*example*/) const override { return size_of(graph_) + PackSize{.targets = outputs_}; }

  std::future<Pack> collate(std::span<const Draw> /*draws*/, const StepKey& /*step*/,
                            std::launch /*policy*/) const override {
    return std::async(std::launch::deferred, [this] { return Pack{graph_, {}, at::arange(outputs_)}; });
  }

 private:
  Graph graph_;
  int64_t outputs_;
};

}  // namespace

Tensor last_known_values(const Tensor& targets, const Tensor& starts, int64_t window,
                         const std::vector<double>& fallbacks) {
  const int64_t channels = targets.size(1);
  std::vector<float> values;
  for (const int64_t start : elements<const int64_t>(starts)) {
    for (int64_t channel = 0; channel < channels; ++channel)
      values.push_back(last_known(targets.const_data_ptr<float>() + start * channels + channel, window, channels,
                                  fallbacks[channel]));
  }
  return to_tensor(values).view({-1, channels});
}

std::shared_ptr<const Examples> window_examples(const Windows& windows, const Tensor& is_member) {
  windows.graph.outgoing();  // computed once here, and copied into each pack
  return std::make_shared<WindowExamples>(windows, is_member);
}

std::shared_ptr<const Examples> next_window_examples(const Graph& graph, int64_t horizon) {
  return std::make_shared<NextWindow>(graph, horizon);
}

}  // namespace graphfit
