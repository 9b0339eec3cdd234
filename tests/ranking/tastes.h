#pragma once

// Made-up links in which groups of users like groups of items.

#include "core/text.h"
#include "support/jobs.h"
#include "support/tables.h"

namespace graphfit::test {

using Overrides = std::vector<std::string>;

inline Overrides joined(Overrides first, const Overrides& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// User u likes items of the group u % 4, and user 5 is not item 5.
inline std::string tastes(int users = 40, int items = 32, int each = 7, uint64_t seed = 0) {
  RandomStream random{RandomKey(seed)};
  return lines_of("user,item,day", users * each, [&](int row) {
    return fmt::format("{},{},{}", row % users, random.below(items / 4) * 4 + row % users % 4, row);
  });
}

/// Relation r leads from e to e + r + 1 and to e + r + 2, around a ring.
inline std::string ring_triples(int entities = 24) {
  return lines_of("", entities * 6, [&](int row) {
    const int head = row % entities;
    const int relation = row / entities / 2;
    return fmt::format("e{}\tr{}\te{}", head, relation, (head + relation + 1 + row / entities % 2) % entities);
  });
}

inline Files links_of_both_kinds() { return {{"pairs.csv", tastes()}, {"triples.txt", ring_triples()}}; }

/// In float64, on one of those files.
inline Config ranking_job(const Scratch& folder, bool has_triples, const Overrides& overrides = {}) {
  return parse_config(fmt::format(R"(
device: cpu
data: {{path: '{}', exclude: [day]}}
task: {}
model: {{embedding: 8}}
batch: {{size: 64}}
optimizer: {{type: adam, lr: 0.05, eps: 1e-3}}
train: {{epochs: 2, precision: float64}}
)",
                                  (folder / (has_triples ? "triples.txt" : "pairs.csv")).string(),
                                  has_triples ? "triple_completion" : "recommendation"),
                      overrides);
}

}  // namespace graphfit::test
