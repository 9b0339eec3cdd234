#pragma once

#include "graphfit/core/model_source.h"
#include "graphfit/nn/encoder.h"

namespace graphfit {

/// How a text's tokens become one vector.
enum class Pooling { mean, first, max };
std::vector<std::string> enum_names(Pooling);

/// How much of a pretrained model learns: nothing, a number of its top layers, or all of it with its embeddings.
class TrainedLayers {
 public:
  TrainedLayers(int64_t top = 0) : top_(top) {}  // NOLINT(google-explicit-constructor)
  static TrainedLayers all() { return {INT64_MAX}; }

  bool is_all() const { return top_ == INT64_MAX; }
  int64_t top() const { return top_; }
  Setting bind(const Field& field);

 private:
  int64_t top_;
};

/// BERT, DistilBERT, RoBERTa, XLM-R, or the encoder of T5 or mT5, with Hugging Face's weights.
///
/// What does not learn is no parameter and has no dropout. It stays in the model's mapped file, so it takes no room in
/// a budget or in a run's weights.
class PretrainedEncoder : public Encoder {
 public:
  struct Options {
    ModelSource model{};
    TrainedLayers train{};
    double lr = 2e-5;
    /// The epochs over which `lr` rises from 0. A `Trainer` takes a tenth of its own, unless `train.warmup` is set.
    std::optional<double> warmup{};
    std::optional<Pooling> pooling{};  ///< by default a sentence-transformer's own, and else the mean
    std::optional<bool> normalize{};   ///< to length 1; by default where a sentence-transformer does
    std::optional<double> dropout{};   ///< in place of the model's own rates

    void describe(Fields& f);
  };

  PretrainedEncoder(const Setup& setup, const Options& options);

  int64_t width(int64_t /*asked*/) const override { return width_; }
  std::optional<OwnRate> own_rate() const override { return rate_; }

 private:
  int64_t width_ = 0;
  std::optional<OwnRate> rate_;
};

}  // namespace graphfit
