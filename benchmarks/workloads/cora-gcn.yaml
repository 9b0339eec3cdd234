data: {path: ../../datasets/downloads/workloads/cora.npz}
task: node_classification
model:
  layers: [{type: gcn, width: 16}, {type: gcn}]
  dropout: 0.5
train: {epochs: 1000, eval_every: 1000}
