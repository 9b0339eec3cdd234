seed: 0
device: auto
data:
  path: ../data
  types: {}
  target: field
  undirected: true
  transforms: []
task: node_classification
model:
  layers:
    - {type: gcn, bias: true, width: 4, repeat: 1}
    - {type: sage, reduce: mean, width: 4, repeat: 1}
    - {type: gin, eps: 0, train_eps: false, width: 4, repeat: 1}
  norm: batch
  residual: false
  dropout: 0.3
  input_dropout: 0
  readout: sum
loss: cross_entropy
metrics: [accuracy, macro_f1]
sampler: shuffle
batch:
  size: auto
  oversize: error
  prefetch: true
optimizer:
  type: adam
  lr: 0.01
  weight_decay: 0.0005
  beta1: 0.9
  beta2: 0.999
  eps: 1e-08
train:
  epochs: 3
  patience: 50
  eval_every: 1
  precision: float32
  deterministic: true
