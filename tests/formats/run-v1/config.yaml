seed: 0
device: auto
data:
  path: ../data
  types: {}
  target: field
  undirected: true
  negatives: 1
  transforms:
    - {type: scale, method: standard}
    - degree
  scaling: standard
  window: 12
  horizon: 1
task: node_classification
model:
  encoder: []
  layers:
    - {type: gcn, bias: true, width: 4, repeat: 1}
    - {type: sage, reduce: mean, width: 4, repeat: 1}
    - {type: gin, eps: 0, train_eps: false, width: 4, repeat: 1}
  norm: batch
  activation: relu
  residual: false
  dropout: 0.3
  input_dropout: 0
  readout: sum
  jumping_knowledge: none
  virtual_node: false
loss: cross_entropy
metrics: [accuracy, macro_f1]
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
  weight_decay: 0.0005
  decay_biases: false
  groups: []
  beta1: 0.9
  beta2: 0.999
  eps: 1e-08
train:
  epochs: 3
  patience: 50
  eval_every: 1
  warmup: 0
  schedule: constant
  precision: float32
  deterministic: true
