#pragma once

#include <fmt/format.h>

#include "graphfit/graphfit.h"
#include "support/files.h"

namespace graphfit::test {

/// Writes a random BERT of three layers as folder/model, and rings of nodes with texts beside it.
inline void write_tiny_bert(const Scratch& folder, int64_t width = 16, uint64_t seed = 0) {
  at::manual_seed(seed);
  std::string vocabulary = "[PAD]\n[UNK]\n[CLS]\n[SEP]\n";
  for (char letter = 'a'; letter <= 'z'; ++letter) vocabulary += fmt::format("{0}\n##{0}\n", letter);
  folder.write("model/vocab.txt", vocabulary);
  folder.write("model/config.json",
               fmt::format(R"({{"model_type": "bert", "vocab_size": 56, "hidden_size": {}, "num_hidden_layers": 3,
                   "num_attention_heads": 2, "intermediate_size": {}, "max_position_embeddings": 64}})",
                           width, 4 * width));
  TensorMap weights{{"embeddings.word_embeddings.weight", at::randn({56, width})},
                    {"embeddings.position_embeddings.weight", at::randn({64, width})},
                    {"embeddings.token_type_embeddings.weight", at::randn({2, width})}};
  const auto add = [&](const std::string& name, const Tensor& weight) {
    weights[name + ".weight"] = weight.dim() == 1 ? 1 + weight / 5 : weight / std::sqrt(weight.size(1));
    weights[name + ".bias"] = at::randn({weight.size(0)}) / 5;
  };
  add("embeddings.LayerNorm", at::randn({width}));
  for (int layer = 0; layer < 3; ++layer) {
    const std::string prefix = fmt::format("encoder.layer.{}.", layer);
    for (const char* part : {"self.query", "self.key", "self.value", "output.dense"})
      add(prefix + "attention." + part, at::randn({width, width}));
    for (const char* part : {"attention.output.LayerNorm", "output.LayerNorm"}) add(prefix + part, at::randn({width}));
    add(prefix + "intermediate.dense", at::randn({4 * width, width}));
    add(prefix + "output.dense", at::randn({width, 4 * width}));
  }
  save_safetensors(folder / "model/model.safetensors", weights);

  RandomStream random(RandomKey(0));
  std::string nodes = "graph,id,text,label\n";
  std::string edges = "graph,source,target\n";
  for (int node = 0; node < 60; ++node) {
    std::string text(random.below(20), ' ');
    for (char& letter : text) letter = static_cast<char>('a' + random.below(26));
    nodes += fmt::format("{},{},{},{}\n", node / 3, node % 3, text, node % 2);
    edges += fmt::format("{},{},{}\n", node / 3, node % 3, (node + 1) % 3);
  }
  folder.write("data/nodes.csv", nodes);
  folder.write("data/edges.csv", edges);
}

inline const char* const tiny_bert_job = R"(
device: cpu
data: {path: data}
task: node_classification
model:
  encoder: {type: pretrained, model: model, input: text}
  layers: [{type: sage, width: 8}]
  dropout: 0.2
train: {epochs: 2}
)";

}  // namespace graphfit::test
