#include "graphfit/data/sequence_generators.h"

#include <numbers>

#include "core/fail.h"
#include "core/headroom.h"
#include "core/tensors.h"
#include "data/columns/categories.h"
#include "graphfit/core/random.h"

namespace graphfit {

Dataset WavesGenerator::generate() const {
  constexpr int64_t lag = 3;
  check_headroom(static_cast<double>(options_.rows) * (4 * static_cast<double>(options_.columns) + 16),
                 "data.generate.rows", fmt::format("{} rows of {} columns", options_.rows, options_.columns),
                 "Lower it");
  DatasetBuilder builder;
  std::vector<double> before(options_.rows);
  for (int64_t column = 0; column < options_.columns; ++column) {
    RandomStream random(RandomKey(options_.seed).with("waves").with(column));
    const double rate = 2 * std::numbers::pi / (8 + 16 * random.uniform());
    const double phase = 2 * std::numbers::pi * random.uniform();
    std::vector<double> values(options_.rows);
    double drift = 0;
    for (int64_t row = 0; row < options_.rows; ++row) {
      const double angle = rate * static_cast<double>(row) + phase;
      drift = 0.99 * drift + 0.1 * (random.uniform() - 0.5);
      values[row] = std::sin(angle) + 0.5 * std::sin(angle / 7) + drift + 0.2 * (random.uniform() - 0.5) +
                    (row >= lag ? 0.5 * before[row - lag] : 0);
    }
    builder.add_numeric(Level::node, fmt::format("wave{}", column),
                        (to_tensor(values) * (1 + column % 5) + 10 * column).to(at::kFloat));
    before = std::move(values);
  }
  return std::move(builder).build(at::empty({0}, at::kInt), at::empty({0}, at::kInt), options_.rows);
}

Dataset PhrasesGenerator::generate() const {
  constexpr double length_shape = 1.5;
  constexpr double bytes_of_a_word = 14;  // in two texts, and as two tokens
  check_headroom(
      static_cast<double>(options_.pairs) * (64 + bytes_of_a_word * static_cast<double>(options_.min_length)),
      "data.generate.pairs", fmt::format("{} pairs of {} words or more", options_.pairs, options_.min_length),
      "Lower it");
  check_headroom(bytes_of_a_word * static_cast<double>(options_.max_length), "data.generate.max_length",
                 fmt::format("a pair of {} words", options_.max_length), "Lower it");
  std::array<std::vector<std::string>, 2> sides;
  RandomStream random(RandomKey(options_.seed).with("phrases"));
  int64_t next_in_turn = 0;
  for (int64_t pair = 0; pair < options_.pairs; ++pair) {
    const double drawn = static_cast<double>(options_.min_length) * std::pow(1 - random.uniform(), -1 / length_shape);
    const auto length =
        static_cast<int64_t>(std::min(pair == 0 ? HUGE_VAL : drawn, static_cast<double>(options_.max_length)));
    std::vector<int64_t> words(length);
    for (int64_t& word : words) {
      const auto common = static_cast<int64_t>(std::pow(options_.words, random.uniform())) - 1;
      word = random.below(2) == 0 ? common : next_in_turn++ % options_.words;
    }
    sides[0].push_back(fmt::format("a{}", fmt::join(words, " a")));
    sides[1].push_back(fmt::format("b{}", fmt::join(words, " b")));
  }
  DatasetBuilder builder;
  for (const size_t side : {0, 1}) {
    Categories texts =
        categorize_texts(options_.pairs, [&](int64_t row) -> std::string_view { return sides.at(side)[row]; });
    builder.add({side == 0 ? "text" : "label", Level::node, ColumnType::text, std::move(texts.names)}, texts.codes);
  }
  return std::move(builder).build(at::empty({0}, at::kInt), at::empty({0}, at::kInt), options_.pairs);
}

}  // namespace graphfit
