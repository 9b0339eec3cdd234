#pragma once

#include <string_view>

#include "graphfit/graph/sequences.h"
#include "graphfit/nn/chain.h"

namespace graphfit {

/// Turns sequences into vectors. It sees a chunk of them as a `Graph` with no edges, whose graphs are the sequences and
/// whose nodes are their tokens, so layers, layer norm, dropout and readouts all serve as its links. The sequences come
/// by falling length, and none is empty.
///
/// `State::node` starts as int64 [tokens] or as float [tokens, channels], and the last link leaves `State::graph`
/// [sequences, out]. Where memory is short, links are recomputed from each point at which `State::kept` is empty.
class Encoder : public Chain {
 public:
  struct Setup {
    SequenceShape in;
    int64_t out = 0;
  };
  using Kind = Encoder;
  static constexpr std::string_view kind_name = "encoder";

  /// The width of the result, for an encoder that does not take `Setup::out`.
  virtual int64_t width(int64_t asked) const { return asked; }

  /// A learning rate in place of the optimizer's, and the epochs over which it rises from 0.
  struct OwnRate {
    double lr = 0;
    double warmup = 0;
  };
  virtual std::optional<OwnRate> own_rate() const { return std::nullopt; }

  struct Frozen {
    size_t links = 0;
    std::string fingerprint{};
  };
  const Frozen& frozen() const { return frozen_; }

 protected:
  /// Says that the links so far learn nothing and draw nothing at random, so that backward stops short of them. If no
  /// link follows, results are cached on disk. `fingerprint` must change whenever the links' results would.
  void freeze_links(std::string fingerprint) { frozen_ = {links().size(), std::move(fingerprint)}; }
  /// Adds the link that gives each token a vector: a learnt one for an id, or a linear map of a step's numbers.
  void add_embedding(const SequenceShape& in, int64_t width);
  /// Adds the link that ends with the mean of each sequence's tokens.
  void add_mean();

 private:
  Frozen frozen_;
};

/// The mean of a sequence's embeddings, which knows nothing of their order.
class MeanEncoder : public Encoder {
 public:
  explicit MeanEncoder(const Setup& setup) {
    add_embedding(setup.in, setup.out);
    add_mean();
  }
};

/// A recurrent network's last state, as in `torch::nn::RNN`, `GRU` and `LSTM`. With two directions, each has half the
/// width.
class RecurrentEncoder : public Encoder {
 public:
  enum class Type { rnn, gru, lstm };

  struct Options {
    int64_t layers = 1;
    bool bidirectional = false;
    double dropout = 0;                  ///< on the embeddings of ids, and between layers
    std::optional<int64_t> embedding{};  ///< the width of a token's vector; by default the encoder's

    void describe(Fields& f) {
      f("layers", layers, between(1, 1000));
      f("bidirectional", bidirectional);
      f("dropout", dropout, at_least_and_below(0, 1));
      f("embedding", embedding, between(1, 1 << 20));
    }
  };

 protected:
  RecurrentEncoder(Type type, const Setup& setup, const Options& options);
};

namespace detail {

template <RecurrentEncoder::Type Which>
class RecurrentEncoderOf : public RecurrentEncoder {
 public:
  RecurrentEncoderOf(const Setup& setup, const Options& options) : RecurrentEncoder(Which, setup, options) {}
};

}  // namespace detail

using RnnEncoder = detail::RecurrentEncoderOf<RecurrentEncoder::Type::rnn>;
using GruEncoder = detail::RecurrentEncoderOf<RecurrentEncoder::Type::gru>;
using LstmEncoder = detail::RecurrentEncoderOf<RecurrentEncoder::Type::lstm>;

/// A Transformer (Vaswani et al. 2017) with sinusoidal positions and the norm before each branch. The result is the
/// mean of its normalised tokens.
class TransformerEncoder : public Encoder {
 public:
  struct Options {
    int64_t layers = 2;
    int64_t heads = 4;
    std::optional<int64_t> hidden{};  ///< of each layer's MLP; by default four times the width
    double dropout = 0;               ///< on the embeddings, and on each branch

    void describe(Fields& f) {
      f("layers", layers, between(1, 1000));
      f("heads", heads, at_least(1));
      f("hidden", hidden, between(1, 1 << 20));
      f("dropout", dropout, at_least_and_below(0, 1));
    }
  };

  TransformerEncoder(const Setup& setup, const Options& options);
};

}  // namespace graphfit
