#pragma once

#include <future>
#include <memory>
#include <vector>

#include "batching/packer.h"

namespace graphfit {

/// The packs of an epoch in order. While one is in use, the next is collated in the background.
class Schedule {
 public:
  Schedule(std::shared_ptr<const Examples> examples, bool prefetch)
      : examples_(std::move(examples)), prefetch_(prefetch) {}

  void add(PlannedPack pack) { packs_.push_back(std::move(pack)); }
  int64_t size() const { return std::ssize(packs_); }
  const PlannedPack& operator[](int64_t index) const { return packs_[index]; }
  const Examples& examples() const { return *examples_; }

  Pack collate(int64_t index);

 private:
  std::shared_ptr<const Examples> examples_;
  bool prefetch_;
  std::vector<PlannedPack> packs_;
  std::future<Pack> next_;
  int64_t next_index_ = -1;
};

}  // namespace graphfit
