#pragma once

#include <filesystem>
#include <span>
#include <unordered_map>

#include "core/digest.h"
#include "graphfit/core/tensor.h"
#include "io/descriptor.h"

namespace graphfit {

/// The vectors that one frozen encoder has made, by the digest of each text's tokens. They are kept in a file that
/// several runs may share at once. The file only grows, by records of a digest, the floats and a checksum.
class EmbeddingCache {
 public:
  EmbeddingCache(const std::string& fingerprint, int64_t width);

  /// Null if it is not there. It is valid until the next `add`.
  const float* find(const Digest& text) const;
  /// `vectors` is float32 [texts, width] on the CPU.
  void add(std::span<const Digest> texts, const Tensor& vectors);

 private:
  struct LowBits {
    size_t operator()(const Digest& digest) const { return digest.low; }
  };

  void index_new_records();

  std::filesystem::path path_;
  Descriptor file_;
  size_t record_bytes_;
  Tensor mapped_;
  size_t indexed_bytes_ = 0;
  std::unordered_map<Digest, size_t, LowBits> offsets_;
};

}  // namespace graphfit
