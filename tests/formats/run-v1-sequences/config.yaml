seed: 0
device: auto
data:
  generate:
    type: phrases
    pairs: 40
    words: 5
    min_length: 3
    max_length: 6
    seed: 0
  types:
    label: text
    text: text
  target: label
  undirected: false
  negatives: 1
  transforms: []
  scaling: standard
  window: 12
  horizon: 1
task: node_to_sequence
model:
  encoder:
    - {type: gru, layers: 1, bidirectional: false, dropout: 0, input: [text], width: 4, max_length: 5, word_dropout: 0}
  layers: []
  norm: none
  activation: relu
  residual: false
  dropout: 0
  input_dropout: 0
  readout: sum
  jumping_knowledge: none
  virtual_node: false
  decoder:
    width: 4
    tokens: chars
    dropout: 0
loss: token_cross_entropy
metrics: [perplexity, token_accuracy, exact_match]
sampler: shuffle
batch:
  size: auto
  oversize: error
  prefetch: true
memory:
  budget: auto
  check: true
  trace: false
optimizer:
  type: adam
  lr: 0.01
  weight_decay: 0
  decay_biases: false
  groups: []
  beta1: 0.9
  beta2: 0.999
  eps: 1e-08
train:
  epochs: 2
  eval_every: 1
  warmup: 0
  schedule: constant
  precision: float32
  deterministic: true
