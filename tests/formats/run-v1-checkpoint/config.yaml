# The resolved config of a graphfit run.
seed: 0
device: cpu
data:
  generate:
    type: mixing
    graphs: 40
    min_nodes: 24
    max_nodes: 60
    shares: [0.7, 0.2, 0.1]
    seed: 0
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
task: graph_classification
model:
  encoder: []
  layers:
    - {type: gin, eps: 0, train_eps: false, width: 4, repeat: 1}
  norm: batch
  activation: relu
  residual: false
  bare_last_layer: false
  dropout: 0.1
  input_dropout: 0
  readout: sum
  jumping_knowledge: none
  virtual_node: false
loss: cross_entropy
metrics: [accuracy, macro_f1]
sampler: shuffle
batch:
  size: 8
  oversize: error
  prefetch: true
memory:
  budget: 256MiB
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
  epochs: 6
  monitor: val_loss
  eval_every: 1
  warmup: 0
  schedule:
    type: plateau
    factor: 0.5
    patience: 1
    end: 0
  precision: float64
  deterministic: true
checkpoint:
  seconds: 0
