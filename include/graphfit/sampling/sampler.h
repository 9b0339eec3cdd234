#pragma once

#include <string_view>
#include <vector>

#include "graphfit/core/random.h"
#include "graphfit/core/recipe.h"
#include "graphfit/data/dataset.h"
#include "graphfit/data/examples.h"

namespace graphfit {

/// Decides which examples an epoch trains on, and in what order. Caps play no part in it.
class Sampler {
 public:
  /// Both live only while the sampler is constructed.
  struct Setup {
    const Dataset& dataset;
    const Examples& examples;
  };
  using Kind = Sampler;
  static constexpr std::string_view kind_name = "sampler";

  virtual ~Sampler() = default;
  /// The examples of one epoch. The same key must give the same draws.
  virtual std::vector<int64_t> draw(RandomKey epoch) const = 0;
  /// The dataset column that it reads, if any.
  virtual std::string column() const { return ""; }
  /// What to train on in place of the given examples, numbered alike, for a model that reads that many hops.
  virtual std::shared_ptr<const Examples> examples_for(std::shared_ptr<const Examples> examples,
                                                       int64_t /*hops*/) const {
    return examples;
  }
};

/// Every example once, in a random order.
class ShuffleSampler : public Sampler {
 public:
  explicit ShuffleSampler(int64_t examples) : examples_(examples) {}
  explicit ShuffleSampler(const Setup& setup) : ShuffleSampler(setup.examples.count()) {}

  std::vector<int64_t> draw(RandomKey epoch) const override;

 private:
  int64_t examples_;
};

}  // namespace graphfit
