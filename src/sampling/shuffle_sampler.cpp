#include <numeric>

#include "graphfit/sampling/sampler.h"

namespace graphfit {

std::vector<int64_t> ShuffleSampler::draw(RandomKey epoch) const {
  std::vector<int64_t> order(examples_);
  std::iota(order.begin(), order.end(), 0);
  RandomStream(epoch).shuffle(order);
  return order;
}

}  // namespace graphfit
