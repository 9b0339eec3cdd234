# GCN on Citeseer's public split, with the settings of Kipf and Welling (2017).
# data.path is a folder with the ind.citeseer.* files of github.com/kimiyoung/planetoid.
seed: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
data:
  path: ../datasets/downloads/planetoid/citeseer
  transforms: [normalize_rows]
task: node_classification
model:
  layers:
    - {type: gcn, width: 16}
    - {type: gcn}
  dropout: 0.5
  input_dropout: 0.5
optimizer: {type: adam, lr: 0.01, weight_decay: 5.0e-4}
train: {epochs: 200}
