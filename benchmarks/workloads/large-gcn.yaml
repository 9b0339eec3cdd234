data: {path: ../../datasets/downloads/workloads/power-law.npz}
task: node_classification
model:
  layers: [{type: gcn, width: 256, repeat: 2}, {type: gcn}]
  norm: batch
  dropout: 0.5
train: {epochs: 7, eval_every: 1000}
