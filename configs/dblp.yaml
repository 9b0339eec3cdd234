# The fields of DBLP's authors, on the split of HGB (Lv et al. 2021).
# data.path has HGB's node.dat, link.dat, label.dat and label.dat.test.
seed: [0, 1, 2, 3, 4]
data:
  path: ../datasets/downloads/related/DBLP.zip
  # The words of authors, papers and terms overfit 974 labels, so only the venues' vectors travel along the links.
  tables:
    "0": {features: [], vectors: false}
    "1": {features: [], vectors: false}
    "2": {features: [], vectors: false}
task: node_classification
model:
  layers:
    - {type: sage, width: 64, repeat: 4}
  dropout: 0.5
optimizer: {type: adam, lr: 0.01, weight_decay: 0.001}
train: {epochs: 200, patience: 50, monitor: val_loss}
