#pragma once

#include "graphfit/nn/model.h"

namespace graphfit {

/// A score of (source, relation, target) as query . key + offset, where the query and the offset follow from the source
/// and the relation, and the key from the target. One kernel so ranks for all of them.
///
/// Complex vectors have their real parts first. The reverse of a relation has a vector of its own (Lacroix et al.
/// 2018).
class ScoreFunction final : public torch::nn::Module {
 public:
  ScoreFunction(LinkScore kind, int64_t relations, int64_t width);

  struct Asked {
    Tensor queries;  ///< [rows, width of a key]
    Tensor offsets;  ///< [rows, 1], or [1]
  };
  /// `relations` is int64 [rows], on the device of `sources` [rows, width].
  Asked ask(const Tensor& sources, const Tensor& relations) const;
  /// For [..., width].
  Tensor keys(const Tensor& targets) const;

  /// [rows] What `model.penalty` weighs, for the vectors [rows, 2, width] of the ends of true links.
  Tensor size_of(const Tensor& ends, const Tensor& relations) const;

 private:
  LinkScore kind_;
  Tensor relations_;
  Tensor bias_;  // no rank depends on it, but a probability does
};

}  // namespace graphfit
