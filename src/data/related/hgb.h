#pragma once

#include "graphfit/data/reader.h"

namespace graphfit {

/// The node.dat, link.dat and label.dat of the Heterogeneous Graph Benchmark (Lv et al. 2021). Types go by their
/// numbers, and a fixed fifth of label.dat validates.
class HgbReader final : public Reader {
 public:
  bool recognizes(const std::filesystem::path& path) const override;
  Dataset read(const std::filesystem::path& path, const ReadOptions& options) const override;
};

}  // namespace graphfit
