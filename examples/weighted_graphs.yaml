data:
  path: ../datasets/shapes
  split: {train: 0.6, val: 0.2, test: 0.2}
task: graph_classification
model:
  layers:
    - {type: gin, width: 32, repeat: 2}
  norm: layer
  readout: mean
sampler: {type: weighted, weights: balanced, draws: 256}
batch: {size: 16, max_nodes: 200, max_edges: 500}
metrics: [macro_f1, accuracy]
optimizer: {type: adam, lr: 0.003}
train: {epochs: 40, patience: 10, monitor: val_loss}
