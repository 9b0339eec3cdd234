#pragma once

#include "graphfit/data/reader.h"

namespace graphfit {

/// A table whose rows are steps in time. Each column mixes two waves, a slow drift, noise, and the column before it as
/// it was a few steps ago, in units of its own.
class WavesGenerator : public Generator {
 public:
  struct Options {
    int64_t rows = 2000;
    int64_t columns = 4;
    int64_t seed = 0;

    void describe(Fields& f) {
      f("rows", rows, at_least(1));
      f("columns", columns, between(1, 100000));
      f("seed", seed, at_least(0));
    }
  };

  explicit WavesGenerator(const Options& options) : options_(options) { check_options(options_, "waves"); }
  Dataset generate() const override;

 private:
  Options options_;
};

/// A table of made-up sentences, `text`, and their word-for-word translations, `label`. Lengths follow a Pareto law,
/// and the first pair is the longest allowed. Half the words follow Zipf's law, and half run through the vocabulary.
class PhrasesGenerator : public Generator {
 public:
  struct Options {
    int64_t pairs = 1000;
    int64_t words = 100;
    int64_t min_length = 3;
    int64_t max_length = 30;
    int64_t seed = 0;

    void describe(Fields& f) {
      f("pairs", pairs, at_least(1));
      f("words", words, at_least(1));
      f("min_length", min_length, at_least(1));
      f("max_length", max_length, at_least(1));
      f("seed", seed, at_least(0));
      f.check(min_length <= max_length, "max_length", "must be at least min_length.");
    }
  };

  explicit PhrasesGenerator(const Options& options) : options_(options) { check_options(options_, "phrases"); }
  Dataset generate() const override;

 private:
  Options options_;
};

}  // namespace graphfit
