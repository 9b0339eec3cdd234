# GIN on NCI1, over the ten folds of Errica et al. (2020).
# data.path is NCI1.zip from the TUDataset collection, and the folds are from github.com/diningphil/gnn-comparison.
data:
  path: ../datasets/downloads/tu/NCI1.zip
  split: {file: ../datasets/downloads/tu/NCI1_splits.json}
task: graph_classification
model:
  layers:
    - {type: gin, width: 64, repeat: 5}
  norm: batch
  jumping_knowledge: concat
  readout: sum
batch: {size: 32}
optimizer: {type: adam, lr: 0.002}
train: {epochs: 60, warmup: 2, schedule: cosine}
