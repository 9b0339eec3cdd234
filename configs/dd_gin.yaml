# GIN on DD, whose proteins have 30 to 5,748 nodes. data.path is DD.zip from the TUDataset collection.
data:
  path: ../datasets/downloads/tu/DD.zip
task: graph_classification
model:
  layers:
    - {type: gin, width: 64, repeat: 5}
  norm: layer
  dropout: 0.2
  readout: sum
sampler: {type: weighted, weights: balanced, replacement: true}
batch: {size: 32, max_nodes: 6000, max_edges: 40000}
optimizer: {type: adam, lr: 0.001}
train: {epochs: 20}
