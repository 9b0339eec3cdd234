data:
  path: ../datasets/papers  # its split column decides the split
  target: field
  undirected: true
task: node_classification
model:
  layers:
    - {type: gcn, width: 16}
    - {type: gcn}  # no width: it maps to the classes
  dropout: 0.3
optimizer: {type: adam, lr: 0.01, weight_decay: 5.0e-4}
train: {epochs: 200, patience: 50}
