# Needs no download. A GRU encoder and decoder on made-up translations, with 20,000 words and up to 686 tokens.
data:
  generate: {type: phrases, pairs: 2500, words: 20000, min_length: 16, max_length: 686}
task: node_to_sequence
model:
  encoder: {type: gru, input: text, width: 256, min_count: 1}
  decoder: {width: 256, min_count: 1}
batch: {size: 100}
memory: {budget: 512MiB}
optimizer: {type: adam, lr: 0.003}
train: {epochs: 2, clip: 1}
