# GINE on ogbg-molesol's scaffold split: the solubility of 1,128 molecules.
# data.path is the dataset's folder from the Open Graph Benchmark, with raw/ and split/.
seed: [0, 1, 2, 3, 4]
data:
  path: ../datasets/downloads/ogb/ogbg_molesol
task: graph_regression
model:
  embedding: 64
  layers:
    - {type: gine, width: 64, repeat: 4}
  norm: batch
  residual: true
  dropout: 0.1
  virtual_node: true
  readout: mean
batch: {size: 32}
optimizer: {type: adam, lr: 0.001}
train: {epochs: 100, warmup: 2, schedule: cosine}
