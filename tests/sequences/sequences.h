#pragma once

#include "support/checks.h"
#include "support/files.h"
#include "support/graphs.h"

namespace graphfit::test {

/// Nodes with no edges, each with one of `sequences`: int32 [length], or float [length, channels].
inline Graph nodes_with(const std::vector<Tensor>& sequences) {
  const Tensor lengths = at::empty({std::ssize(sequences)}, at::kLong);
  for (int64_t i = 0; i < lengths.numel(); ++i) lengths[i] = sequences[i].size(0);
  return graph_of(lengths.numel(), {},
                  {.node = {{attribute::sequence(0), at::stack({lengths.cumsum(0) - lengths, lengths}, 1)}},
                   .pools = {{attribute::sequence(0), at::cat(sequences)}}});
}

inline std::vector<Tensor> random_sequences(const std::vector<int64_t>& lengths, const SequenceShape& shape) {
  std::vector<Tensor> sequences;
  sequences.reserve(lengths.size());
  for (const int64_t length : lengths)
    sequences.push_back(shape.vocabulary > 0 ? at::randint(shape.vocabulary, {length}, at::kInt)
                                             : at::randn({length, shape.channels}));
  return sequences;
}

/// A config whose data is the folder that it is written to.
inline Config job_in(const Scratch& folder, const std::string& yaml, std::vector<std::string> overrides = {}) {
  overrides.push_back("output=" + (folder / "run").string());
  return load_config(folder.write("job.yaml", yaml), overrides);
}

inline Tensor first_gradient(const Trainer& trainer) {
  trainer.executor().accumulate(trainer.loader().epoch(1)[0]);
  return flat_gradient(trainer.model());
}

}  // namespace graphfit::test
