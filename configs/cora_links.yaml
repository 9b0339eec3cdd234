# The graph auto-encoder of Kipf and Welling (2016) with input dropout, on Cora's links. Each seed draws its own split.
# data.path is a folder with the ind.cora.* files of github.com/kimiyoung/planetoid.
seed: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
data:
  path: ../datasets/downloads/planetoid/cora
  split: {train: 0.85, val: 0.05, test: 0.1}
task: link_prediction
model:
  layers:
    - {type: gcn, width: 32, bias: false}
    - {type: gcn, width: 16, bias: false}
  input_dropout: 0.5
metrics: [roc_auc, average_precision, {type: hits, k: 50}, mrr]
optimizer: {type: adam, lr: 0.01}
train: {epochs: 200}
