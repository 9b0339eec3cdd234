#pragma once

#include "data/splits/given_links.h"
#include "tasks/links/link_examples.h"

namespace graphfit {

/// bool [edges] The rows whose target says 0 or false, in a table that lists links and non-links together.
Tensor find_non_links(const Dataset& dataset, const std::string& target);

/// The split of link prediction. All edges between two nodes are one link, and where a split column disagrees on them,
/// the later part wins. The dataset and the options must outlive it.
class LinkSplit {
 public:
  LinkSplit(const Dataset& dataset, const DataOptions& options, uint64_t seed);

  /// int8 [edges] Each one's `Part`, or less than 0.
  const Tensor& parts() const { return parts_; }

  /// bool [edges] Those that the model may read.
  Tensor is_seen() const;

  /// `data` is the graph of the seen edges.
  Parts examples(const Transformed& data, const NodeNames& names) const;

 private:
  const Dataset& dataset_;
  const DataOptions& options_;
  uint64_t seed_;
  bool is_given_ = !options_.split && has_given_links(dataset_);
  Tensor parts_;
  Tensor link_edges_;  // one edge for each link
};

}  // namespace graphfit
