# 64 layers of GCNII on Cora's public split, with the settings of Chen et al. (2020).
# data.path is a folder with the ind.cora.* files of github.com/kimiyoung/planetoid.
seed: [0, 1, 2]
data:
  path: ../datasets/downloads/planetoid/cora
  transforms: [normalize_rows]
task: node_classification
model:
  layers:
    - {type: linear, width: 64}
    - {type: gcnii, width: 64, repeat: 64, alpha: 0.1, theta: 0.5}
  dropout: 0.6
  input_dropout: 0.6
optimizer:
  type: adam
  lr: 0.01
  weight_decay: 0.01
  decay_biases: true
  groups:
    - {match: [layer0, head], weight_decay: 5.0e-4}
train: {epochs: 1500, patience: 100, monitor: val_loss}
