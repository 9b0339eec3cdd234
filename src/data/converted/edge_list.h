#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <span>

#include "io/stored_tensor.h"

namespace graphfit {

struct ListedEdge {
  int64_t source;
  int64_t target;
  float weight;
  bool is_mirrored;
};

/// A folder's edges.npy, or its edges.csv, .tsv or .txt, which may be compressed. It can be read again and again.
class EdgeList {
 public:
  EdgeList(const std::filesystem::path& folder, int64_t nodes);

  /// Shows all edges in their order, some at a time.
  void read(const std::function<void(std::span<const ListedEdge>)>& visit);
  /// Known after the first reading.
  bool has_weights() const { return has_weights_; }

 private:
  void read_array(const std::function<void(std::span<const ListedEdge>)>& visit);
  void read_text(const std::function<void(std::span<const ListedEdge>)>& visit);
  /// `place` is called only for an error.
  void check(const ListedEdge& edge, const std::function<std::string()>& place) const;

  std::filesystem::path path_;
  int64_t nodes_;
  std::optional<StoredTensor> weights_;
  bool has_weights_ = false;
};

}  // namespace graphfit
