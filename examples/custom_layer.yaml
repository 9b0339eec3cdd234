data:
  generate: {type: mixing, graphs: 1000}
task: graph_classification
model:
  layers:
    - {type: edge_conv, width: 32, hidden: 32, reduce: mean, repeat: 2}
  norm: layer
  readout: mean
sampler: {type: weighted, weights: balanced}
batch: {max_edges: 10000}  # this layer's memory grows with the edges
metrics: [macro_f1, accuracy]
optimizer: {type: adam, lr: 0.003}
train: {epochs: 10}
