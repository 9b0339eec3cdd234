#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "graphfit/core/fields.h"

namespace graphfit {

class Examples;

/// The examples in one optimizer step.
class BatchSize {
 public:
  /// 32 graphs of a collection, all the nodes of one graph, or 1,024 where their neighbours are sampled or links are
  /// ranked.
  BatchSize() = default;
  BatchSize(int64_t count) : mode_(Mode::count), count_(count) {}  // NOLINT(google-explicit-constructor)
  static BatchSize all() { return BatchSize(Mode::all); }
  /// One pack a step, as full as the caps allow. The caps then shape the steps, and so the result.
  static BatchSize fill() { return BatchSize(Mode::fill); }

  bool fills() const { return mode_ == Mode::fill; }
  /// The most examples in a step, of `draws` in the epoch.
  int64_t limit(int64_t draws, const Examples& examples) const;

  Setting bind(const Field& field);

 private:
  enum class Mode { automatic, count, all, fill };
  explicit BatchSize(Mode mode) : mode_(mode) {}

  Mode mode_ = Mode::automatic;
  int64_t count_ = 0;
};

/// What to do with a graph of a collection that breaks a cap on its own. A lone graph streams unasked.
enum class Oversize { error, skip, stream };
std::vector<std::string> enum_names(Oversize);

/// The `batch` section of a config. The caps hold for each pack, all at once.
struct BatchOptions {
  BatchSize size{};
  std::optional<int64_t> max_nodes{};
  std::optional<int64_t> max_edges{};
  /// That encoders read. A lone graph with more is encoded in chunks of at most this many.
  std::optional<int64_t> max_tokens{};
  Oversize oversize = Oversize::error;
  bool prefetch = true;  ///< collate the next pack while this one runs

  void describe(Fields& f);
};

}  // namespace graphfit
