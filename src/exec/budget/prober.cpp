#include "exec/budget/prober.h"

#include <algorithm>
#include "data/examples/target_counts.h"

namespace graphfit {
namespace {

/// Takes the peak of each phase. Phases 0 to n - 1 are the stages forward, n is the loss, n + 1 its backward, and
/// n + 2 + i is stage i backward.
class PhaseRecorder final : public PassListener {
 public:
  PhaseRecorder(DeviceMemory& memory, size_t stages) : memory_(memory), stages_(stages), base_(memory.used()) {
    measurement_.phase_peaks.resize(2 * stages + 2);
    measurement_.after_stage.resize(stages);
    memory_.take_peak_used();
  }

  void after_collation() { measurement_.input = memory_.used() - base_; }

  void after_stage(size_t stage, const State& state) override {
    measurement_.after_stage[stage] = memory_.used() - base_;
    enter(stage + 1);
    // A stage that passes a tensor on has no backward of its own.
    const Tensor output = output_to_hook(state);
    if (output.defined() && std::exchange(last_function_, output.grad_fn().get()) != output.grad_fn().get()) {
      output.register_hook([this, stage](const Tensor& /*gradient*/) { enter(stages_ + 2 + stage); });
    }
  }

  void after_loss() override { enter(stages_ + 1); }
  void after_backward() override { enter(stages_ + 2); }

  Measurement finish() {
    enter(phase_);
    return measurement_;
  }

 private:
  void enter(size_t phase) {
    int64_t& peak = measurement_.phase_peaks[std::exchange(phase_, phase)];
    peak = std::max(peak, memory_.take_peak_used() - base_);
  }

  DeviceMemory& memory_;
  size_t stages_;
  int64_t base_;
  size_t phase_ = 0;
  const void* last_function_ = nullptr;
  Measurement measurement_;
};

}  // namespace

Measurement Prober::measure(const std::function<Pack()>& make, bool shares_graph) {
  PhaseRecorder recorder(memory_, runner_.model().stages().size());
  const Pack pack = runner_.to_device(make(), shares_graph);
  recorder.after_collation();
  runner_.run(pack, mode_, 0, &recorder);
  return recorder.finish();
}

bool Prober::probe(const PackSize& size, const std::function<Pack()>& make, bool shares_graph) {
  try {
    const bool is_first = !is_warm_ || (shares_graph && !is_repeat_);
    if (is_first && mode_ == Mode::train)
      runner_.split_dependence().try_stages(runner_.to_device(make(), shares_graph));
    const int64_t before = memory_.used();
    Measurement measured = measure(make, shares_graph);
    // What a first pass leaves behind for good, such as a library's workspace or a lone graph's normalisation, belongs
    // to no pack.
    if (is_first && memory_.used() != before) measured = measure(make, shares_graph);
    is_warm_ = true;
    measured.size = size;
    measurements_.push_back(std::move(measured));
    return true;
  } catch (const std::exception& error) {
    if (!is_out_of_memory(error)) throw;
  }
  runner_.drain_failed_backward();
  return false;
}

bool Prober::probe(const Candidate& candidate) {
  if (std::ranges::count(measurements_, candidate.size, &Measurement::size) > 0) return true;
  return probe(candidate.size, [&] { return candidate.collate(); }, candidate.examples->share_a_graph());
}

void Prober::probe_shrunken(const Candidate& candidate) {
  try {
    const int64_t before = memory_.used();
    const Pack pack = candidate.collate();
    const int64_t input = memory_.used() - before;
    for (const auto& make : shrunken_copies(pack)) {
      // Making a copy takes more than the copy, so that happens outside the measurement.
      const Pack copy = make();
      const int64_t nodes = copy.graph.num_nodes();
      const PackSize size =
          size_of(copy.graph) + PackSize{.targets = count_targets(copy.targets, 0, copy.targets.size(0))};
      if (!probe(
              size,
              [&] { return Pack{copy.graph.with_attributes(copy.graph.attributes()), copy.wanted, copy.targets}; },
              false))
        break;
      measurements_.back().add_input(input * nodes / candidate.size.nodes);
    }
  } catch (const std::exception& error) {
    if (!is_out_of_memory(error)) throw;
  }
}

// Bounds tie wherever a degree passes the fan-out, so only drawing tells a seed in a dense part from one among leaves.
void Prober::probe_widest_sample(std::vector<Candidate> seeds, Survey& survey) {
  constexpr int64_t most_elements = 1 << 21;
  constexpr int64_t elements_of_a_call = 1 << 10;
  std::ranges::stable_sort(seeds, std::greater{}, [](const Candidate& seed) { return seed.size.edges; });
  const Candidate* widest = seeds.data();
  try {
    for (int64_t i = 0, drawn = 0, most = 0; i < std::ssize(seeds) && drawn < most_elements; ++i) {
      const Candidate* known = std::exchange(widest, &seeds[i]);  // the culprit, if it is too large to collate
      const PackSize real = nodes_and_edges(widest->collate());
      drawn += real.nodes + real.edges + elements_of_a_call;
      if (real.nodes + real.edges <= most) widest = known;
      most = std::max(most, real.nodes + real.edges);
    }
  } catch (const std::exception& error) {
    if (!is_out_of_memory(error)) throw;
  }
  if (!probe(widest->size, [&] { return widest->collate(); }, false)) survey.too_large.push_back(widest->size);
}

std::optional<Survey> Prober::survey(const std::vector<std::vector<Candidate>>& parts, int64_t step_examples,
                                     const BatchOptions& batch) {
  constexpr size_t enough_to_extrapolate = 6;
  constexpr size_t most_listed = 5;
  Survey survey;
  std::vector<Candidate> all;
  for (const std::vector<Candidate>& part : parts) all.insert(all.end(), part.begin(), part.end());
  if (all.empty()) return survey;
  const NoTrace no_trace(runner_);
  runner_.zero_gradients();

  const auto fits = [&](const Candidate& candidate) {
    const auto failed = [&] { return std::ranges::count(survey.too_large, candidate.size) > 0; };
    if (!failed() && !probe(candidate)) survey.too_large.push_back(candidate.size);
    return !failed();
  };
  const std::vector<Candidate> spread = spread_of(all);
  for (const Candidate& candidate : spread) fits(candidate);
  if (is_repeat_ && !survey.too_large.empty()) return std::nullopt;
  const bool are_bounds = all.front().examples->samples_neighbors();
  if (are_bounds) probe_widest_sample(all, survey);
  if (!survey.too_large.empty() && measurements_.size() < enough_to_extrapolate && !are_bounds)
    probe_shrunken(spread.front());
  if (measurements_.empty()) return std::nullopt;

  // The minimum budget rests on single examples that were really run, and larger packs have no part in it.
  // Whatever the fit says, an example that failed takes more than the cap had room for.
  const CostModel of_singles(measurements_, runner_.chunking().tokens);
  const int64_t more_than_room = cap_ - memory_.used();
  const auto cost = [&](const Candidate& candidate) {
    const bool failed = std::ranges::count(survey.too_large, candidate.size) > 0;
    return std::max(of_singles.probed_peak(candidate.size), failed ? more_than_room : 0);
  };
  const auto measured_cost = [&](const Candidate& candidate) {
    return fits(candidate) ? std::ranges::find(measurements_, candidate.size, &Measurement::size)->peak()
                           : cost(candidate);
  };
  survey.largest.resize(std::min(all.size(), most_listed));
  std::ranges::partial_sort_copy(all, survey.largest, std::greater{}, cost, cost);
  survey.largest_bytes = measured_cost(survey.largest.front());
  for (const Measurement& single : measurements_) survey.largest_bytes = std::max(survey.largest_bytes, single.peak());
  if (are_bounds) survey.largest_bytes *= 2;  // another draw may find more distinct neighbours
  for (const std::vector<Candidate>& part : parts) {
    if (part.empty()) continue;
    const Candidate smallest = spread_of(part).front();
    const int64_t bytes = measured_cost(smallest);
    if (bytes >= survey.smallest_bytes) std::tie(survey.smallest_bytes, survey.smallest) = std::pair(bytes, smallest);
  }

  if (!all.front().examples->share_a_graph()) {
    for (const Candidate& group :
         growing_groups(parts.front().empty() ? parts.back() : parts.front(), step_examples, batch)) {
      if (!probe(group)) break;
    }
  }
  runner_.zero_gradients();
  survey.model = CostModel(std::move(measurements_), runner_.chunking().tokens, are_bounds);
  return survey;
}

}  // namespace graphfit
