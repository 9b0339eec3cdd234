# GAT on Cora's public split, with the settings of Velickovic et al. (2018).
# data.path is a folder with the ind.cora.* files of github.com/kimiyoung/planetoid.
seed: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
data:
  path: ../datasets/downloads/planetoid/cora
  transforms: [normalize_rows]
task: node_classification
model:
  layers:
    - {type: gat, width: 64, heads: 8, dropout: 0.6}
    - {type: gat, dropout: 0.6}
  activation: elu
  dropout: 0.6
  input_dropout: 0.6
optimizer: {type: adam, lr: 0.005, weight_decay: 5.0e-4}
train: {epochs: 1000, patience: 100, monitor: val_loss}
