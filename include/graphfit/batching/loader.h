#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "graphfit/batching/options.h"
#include "graphfit/data/examples.h"
#include "graphfit/sampling/sampler.h"

namespace graphfit {

class ByteCap;
class Dealer;
class Schedule;

/// The examples of one optimizer step, in as many packs as the caps require. None is empty. Under `Ranks` they are
/// this rank's packs, and there may be none. Use the steps of an epoch from one thread.
class Step {
 public:
  /// Unique to this step among a run's; it goes into `Context::step`.
  uint64_t number() const { return number_; }
  /// The draws of its epoch up to its end, skipped ones included.
  int64_t draws_so_far() const { return draws_so_far_; }
  /// All its packs together.
  PackSize size() const;

  int64_t num_packs() const { return end_pack_ - first_pack_; }
  PackSize pack_size(int64_t index) const;
  std::span<const Draw> draws(int64_t index) const;
  /// Collates a pack, and starts on the epoch's next one in the background if there is room.
  Pack pack(int64_t index) const;
  const Examples& examples() const;

 private:
  friend class Loader;
  friend class PlannedStep;
  Step(std::shared_ptr<Schedule> schedule, uint64_t number, int64_t first_pack, int64_t end_pack);
  int64_t in_schedule(int64_t index) const;

  std::shared_ptr<Schedule> schedule_;
  uint64_t number_;
  int64_t first_pack_;
  int64_t end_pack_;
  int64_t draws_so_far_ = 0;
  int64_t ranks_ = 0;
};

/// The steps of one epoch, all planned before the first one runs.
class Epoch {
 public:
  int64_t size() const { return std::ssize(steps_); }
  const Step& operator[](int64_t index) const { return steps_.at(index); }
  auto begin() const { return steps_.begin(); }
  auto end() const { return steps_.end(); }
  /// Draws left out under `Oversize::skip`.
  int64_t skipped() const { return skipped_; }

 private:
  friend class Loader;
  std::vector<Step> steps_;
  int64_t skipped_ = 0;
};

/// Turns a sampler's draws into steps, and steps into packs that fit the caps.
class Loader {
 public:
  /// Without a sampler, every example comes once, in order. Throws `DoesNotFit`, naming the graph, if an example
  /// breaks a cap on its own and may be neither skipped nor streamed. `byte_cap` comes from a `Budget`.
  Loader(std::shared_ptr<const Examples> examples, std::shared_ptr<const Sampler> sampler, const BatchOptions& options,
         uint64_t seed = 0, std::shared_ptr<const ByteCap> byte_cap = nullptr);

  /// The steps are a function of the seed and `index` alone. Their packs also depend on the caps.
  /// With a step's `draws_so_far`, it gives the steps after that one.
  Epoch epoch(int64_t index, int64_t draws_done = 0) const;

  const Examples& examples() const { return *examples_; }
  const BatchOptions& options() const { return options_; }
  /// The examples that are always skipped.
  const std::vector<int64_t>& oversized() const { return oversized_; }

 private:
  bool streams(const PackSize& size, size_t draws) const;
  std::vector<int64_t> ends_of_steps(std::span<const int64_t> drawn, int64_t draws_done,
                                     const std::function<bool(const PackSize&)>& fits) const;
  bool skips(int64_t example) const;

  std::shared_ptr<const Examples> examples_;
  std::shared_ptr<const Sampler> sampler_;
  BatchOptions options_;
  uint64_t seed_;
  std::shared_ptr<const ByteCap> byte_cap_;
  std::vector<int64_t> oversized_;
  std::shared_ptr<const Dealer> dealer_;  // with several ranks
};

}  // namespace graphfit
