#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "graphfit/sampling/sampler.h"

namespace graphfit {

/// Where sampling weights come from. With neither member set they are balanced: each class of the training split gets
/// the same total weight.
struct WeightSource {
  std::string column{};
  /// A number on each line for every graph (or node) of the dataset, or a table with the columns `id` and `weight`.
  std::filesystem::path file{};

  /// One weight for each example.
  std::vector<double> weights(const Sampler::Setup& setup) const;
  Setting bind(const Field& field);
};

/// Draws examples in proportion to their weights. A weight of zero is never drawn.
///
/// With replacement a draw takes constant time, by Walker's alias method. Without, the examples are ordered by
/// exponential clocks (Efraimidis and Spirakis 2006), which equals drawing them one after another.
class WeightedSampler : public Sampler {
 public:
  struct Options {
    WeightSource weights{};
    bool replacement = true;
    /// Draws in an epoch. By default, the number of examples; without replacement, of those that have weight.
    std::optional<int64_t> draws{};

    void describe(Fields& f) {
      f("weights", weights);
      f("replacement", replacement);
      f("draws", draws, at_least(1));
    }
  };

  WeightedSampler(const Setup& setup, const Options& options);
  WeightedSampler(const std::vector<double>& weights, bool replacement, std::optional<int64_t> draws = {});

  std::vector<int64_t> draw(RandomKey epoch) const override;
  std::string column() const override { return column_; }

 private:
  /// One for each example that has weight.
  struct Slot {
    int64_t example;
    double weight;  ///< with replacement: the chance of `example`, as against `alias`, once this slot is picked
    int64_t alias;
  };

  void build_alias_table();

  std::vector<Slot> slots_;
  std::string column_;
  bool replacement_;
  int64_t draws_ = 0;
};

}  // namespace graphfit
