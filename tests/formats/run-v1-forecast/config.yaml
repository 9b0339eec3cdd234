seed: 0
device: auto
data:
  generate:
    type: waves
    rows: 120
    columns: 2
    seed: 0
  types: {}
  target: label
  undirected: false
  negatives: 1
  transforms: []
  scaling: min_max
  window: 5
  horizon: 2
task: forecasting
model:
  encoder:
    - {type: lstm, layers: 1, bidirectional: true, dropout: 0, input: [], width: 4, word_dropout: 0}
    - {type: transformer, layers: 1, heads: 1, dropout: 0, input: [], width: 2, word_dropout: 0}
  layers: []
  norm: none
  activation: relu
  residual: false
  dropout: 0
  input_dropout: 0
  readout: sum
  jumping_knowledge: none
  virtual_node: false
loss: mse
metrics: [rmse, mae]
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
