#include "exec/cost_model.h"

#include <algorithm>
#include <cmath>

namespace graphfit {
namespace {

int64_t whole_bytes(double bytes) { return static_cast<int64_t>(std::ceil(std::min(bytes, 0x1p60))); }

int octave_of(int64_t bytes) { return std::ilogb(static_cast<double>(std::max<int64_t>(bytes, 1))); }

}  // namespace

int64_t Measurement::peak() const { return std::ranges::max(phase_peaks); }

void Measurement::add_input(int64_t bytes) {
  input += bytes;
  for (int64_t& peak : phase_peaks) peak += bytes;
  for (int64_t& in_use : after_stage) in_use += bytes;
}

CostModel::CostModel(std::vector<Measurement> probes, int64_t chunk_tokens)
    : probes_(std::move(probes)), chunk_tokens_(chunk_tokens) {
  if (probes_.empty()) return;
  // Below this, a pack's bytes are mostly rounding to blocks, which should not steer the fit.
  constexpr double least_scale = 256 << 10;
  std::vector<LinearFit::Terms> samples;
  std::vector<double> scales;
  for (const Measurement& probe : probes_) {
    samples.push_back(LinearFit::terms_of(probe.size, chunk_tokens_));
    scales.push_back(std::max(static_cast<double>(probe.peak()), least_scale));
  }
  const auto fit = [&](const auto& bytes_of) {
    std::vector<double> bytes(probes_.size());
    std::ranges::transform(probes_, bytes.begin(),
                           [&](const Measurement& probe) { return static_cast<double>(bytes_of(probe)); });
    return LinearFit(samples, bytes, scales);
  };
  input_ = fit([](const Measurement& probe) { return probe.input; });
  for (size_t phase = 0; phase < probes_[0].phase_peaks.size(); ++phase) {
    phases_.push_back(fit([&](const Measurement& probe) { return probe.phase_peaks[phase]; }));
  }
  for (size_t stage = 0; stage < probes_[0].after_stage.size(); ++stage) {
    after_stage_.push_back(fit([&](const Measurement& probe) { return probe.after_stage[stage]; }));
  }
}

int64_t CostModel::probed_peak(const PackSize& size) const {
  if (const auto probe = std::ranges::find(probes_, size, &Measurement::size); probe != probes_.end())
    return probe->peak();
  const LinearFit::Terms terms = LinearFit::terms_of(size, chunk_tokens_);
  double largest = 0;
  for (const LinearFit& phase : phases_) largest = std::max(largest, phase(terms));
  return whole_bytes(largest);
}

int64_t CostModel::peak(const PackSize& size) const {
  const int64_t probed = probed_peak(size);
  // An octave that no pack has reached takes the correction of the nearest one below it.
  const auto above = corrections_.upper_bound(octave_of(probed));
  return above == corrections_.begin() ? probed : whole_bytes(static_cast<double>(probed) * std::prev(above)->second);
}

int64_t CostModel::input(const PackSize& size) const {
  return whole_bytes(input_(LinearFit::terms_of(size, chunk_tokens_)));
}

std::vector<int64_t> CostModel::after_stage(const PackSize& size) const {
  if (const auto probe = std::ranges::find(probes_, size, &Measurement::size); probe != probes_.end())
    return probe->after_stage;
  std::vector<int64_t> bytes(after_stage_.size());
  std::ranges::transform(after_stage_, bytes.begin(), [&](const LinearFit& fit) {
    return whole_bytes(fit(LinearFit::terms_of(size, chunk_tokens_)));
  });
  return bytes;
}

void CostModel::observe(const PackSize& size, int64_t peak_bytes) {
  const int64_t probed = std::max<int64_t>(probed_peak(size), 1);
  double& ratio = corrections_[octave_of(probed)];
  ratio = std::max(ratio, static_cast<double>(peak_bytes) / static_cast<double>(probed));
}

}  // namespace graphfit
