#pragma once

#include <cstdint>
#include <numeric>
#include <vector>

#include "graphfit/graph/graph.h"

namespace graphfit {

/// The attributes that models read.
namespace attribute {

inline constexpr const char* numeric = "x";               ///< float [rows, FeatureLayout::numeric]
inline constexpr const char* categorical = "categories";  ///< int32 [rows, columns]; -1 is blank or unknown
inline constexpr const char* weight = "weight";           ///< float [edges]
inline constexpr const char* type = "type";               ///< int32 [edges]

}  // namespace attribute

/// The features of one level. Categories stay integers until a model expands them, a pack at a time.
struct FeatureLayout {
  int64_t numeric = 0;
  std::vector<int64_t> categories{};  ///< how many each categorical column has

  /// The width with every category one-hot.
  int64_t width() const { return std::accumulate(categories.begin(), categories.end(), numeric); }
};

/// What a model has to fit: the features of each level, and the outputs.
struct DataShape {
  FeatureLayout node{};
  FeatureLayout edge{};
  FeatureLayout graph{};
  Level output_level = Level::node;
  int64_t outputs = 1;
};

}  // namespace graphfit
