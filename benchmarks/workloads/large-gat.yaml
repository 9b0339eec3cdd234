data: {path: ../../datasets/downloads/workloads/power-law.npz}
task: node_classification
model:
  layers: [{type: gat, width: 128, heads: 4}, {type: gat, heads: 1}]
  dropout: 0.5
train: {epochs: 7, eval_every: 1000}
