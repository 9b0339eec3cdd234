# The resolved config of a graphfit run.
seed: 0
device: cpu
data:
  path: triples.txt
  types: {}
  repair:
    unknown_nodes: error
    ragged_rows: error
    duplicate_ids: error
    blank_numbers: mean
  target: label
  undirected: false
  negatives: 1
  transforms: []
  scaling: standard
  window: 12
  horizon: 1
task: triple_completion
model:
  encoder: []
  layers: []
  norm: none
  activation: relu
  residual: false
  bare_last_layer: false
  dropout: 0
  input_dropout: 0
  readout: sum
  jumping_knowledge: none
  virtual_node: false
  embedding: 4
loss:
  type: softmax
  over: all
metrics:
  - mrr
  - {type: hits, k: 1}
  - {type: hits, k: 10}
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
  type: adagrad
  lr: 0.01
  weight_decay: 0
  decay_biases: false
  groups: []
  eps: 1e-10
train:
  epochs: 2
  eval_every: 1
  warmup: 0
  schedule: constant
  precision: float32
  deterministic: true
checkpoint:
  seconds: 600
