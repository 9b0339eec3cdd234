# The resolved config of a graphfit run.
seed: 0
device: auto
data:
  path: ../converted-v2
  tables:
    customers:
      key: customer_id
    follows:
      links:
        followed: customers
        follower: customers
      time: day
      edge: [follower, followed]
    orders:
      key: order_id
      links:
        card_id: cards
        customer_id: customers
      time: day
  examples:
    table: customers
    file: asked.csv
    time: day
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
task: node_classification
model:
  encoder: []
  layers:
    - {type: sage, reduce: mean, width: 4, repeat: 1}
    - {type: hgt, heads: 2, width: 4, repeat: 1}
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
metrics: [accuracy, macro_f1]
sampler:
  type: neighbor
  fanout: [3]
  weighted: false
  replacement: false
  pick: latest
  seeds: shuffle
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
checkpoint:
  seconds: 600
