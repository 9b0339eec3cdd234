# The resolved config of a graphfit run.
seed: 0
device: cpu
data:
  path: ../rare-class.csv
  types: {}
  repair:
    unknown_nodes: error
    ragged_rows: error
    duplicate_ids: error
    blank_numbers: mean
  split:
    train: 0.5
    val: 0.3
    test: 0.2
  target: label
  undirected: false
  negatives: 1
  transforms: []
  scaling: standard
  window: 12
  horizon: 1
task: node_classification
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
loss: cross_entropy
metrics: [average_precision]
sampler: shuffle
batch:
  size: auto
  oversize: error
  prefetch: true
memory:
  budget: 64MiB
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
checkpoint:
  seconds: 600
