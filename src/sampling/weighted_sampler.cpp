#include "graphfit/sampling/weighted_sampler.h"

#include <algorithm>
#include <cmath>

#include "core/fail.h"
#include "core/headroom.h"

namespace graphfit {

WeightedSampler::WeightedSampler(const Setup& setup, const Options& options)
    : WeightedSampler(options.weights.weights(setup), options.replacement, options.draws) {
  if (options.weights.file.empty()) column_ = options.weights.column;
}

WeightedSampler::WeightedSampler(const std::vector<double>& weights, bool replacement, std::optional<int64_t> draws)
    : replacement_(replacement) {
  for (int64_t example = 0; example < std::ssize(weights); ++example) {
    const double weight = weights[example];
    if (!std::isfinite(weight) || weight < 0)
      fail("weights must be finite and at least 0, but weight {} is {}.", example, weight);
    if (weight > 0) slots_.push_back({example, weight, example});
  }
  if (slots_.empty()) fail("every training example has the weight 0, so none can be drawn.");
  draws_ = draws.value_or(replacement ? std::ssize(weights) : std::ssize(slots_));
  if (draws_ < 1) fail("draws must be at least 1, but got {}.", draws_);
  constexpr double bytes_of_a_draw = 48;  // in the lists of an epoch, of its steps and of their packs
  if (replacement) {
    check_headroom(bytes_of_a_draw * static_cast<double>(draws_ - std::ssize(weights)), "sampler.draws",
                   fmt::format("the lists of {} draws", draws_), "Lower it, and raise train.epochs instead");
    build_alias_table();
  } else if (draws_ > std::ssize(slots_)) {
    fail(
        "{} draws without replacement need as many examples with weight, but there are {}. Lower sampler.draws, or set "
        "sampler.replacement to true.",
        draws_, slots_.size());
  } else if (draws_ == std::ssize(slots_)) {
    warn(
        "the sampler draws every example once, so its weights set only the order. Lower sampler.draws, or set "
        "sampler.replacement to true.");
  }
}

// Vose's construction: scale the weights to a mean of 1, then fill each slot below 1 from one above.
void WeightedSampler::build_alias_table() {
  const double largest = std::ranges::max(slots_, {}, &Slot::weight).weight;
  double total = 0;
  for (Slot& slot : slots_) total += slot.weight /= largest;  // so that the sum cannot overflow
  std::vector<Slot*> light;
  std::vector<Slot*> heavy;
  for (Slot& slot : slots_) {
    slot.weight *= static_cast<double>(slots_.size()) / total;
    (slot.weight < 1 ? light : heavy).push_back(&slot);
  }
  // A slot that rounding leaves over is its own alias.
  while (!light.empty() && !heavy.empty()) {
    Slot* giver = heavy.back();
    light.back()->alias = giver->example;
    giver->weight -= 1 - light.back()->weight;
    light.pop_back();
    if (giver->weight < 1) {
      light.push_back(giver);
      heavy.pop_back();
    }
  }
}

std::vector<int64_t> WeightedSampler::draw(RandomKey epoch) const {
  RandomStream random(epoch);
  std::vector<int64_t> drawn(draws_);
  if (replacement_) {
    for (int64_t& example : drawn) {
      const Slot& slot = slots_[random.below(std::ssize(slots_))];
      example = random.uniform() < slot.weight ? slot.example : slot.alias;
    }
    return drawn;
  }
  std::vector<std::pair<double, int64_t>> clocks;
  clocks.reserve(slots_.size());
  for (const Slot& slot : slots_) {
    clocks.emplace_back(std::log(-std::log1p(-random.uniform())) - std::log(slot.weight), slot.example);
  }
  std::partial_sort(clocks.begin(), clocks.begin() + draws_, clocks.end());
  for (int64_t i = 0; i < draws_; ++i) drawn[i] = clocks[i].second;
  return drawn;
}

}  // namespace graphfit
