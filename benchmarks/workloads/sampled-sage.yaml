data: {path: ../../datasets/downloads/workloads/power-law.npz}
task: node_classification
model:
  layers: [{type: sage, width: 256}, {type: sage}]
  dropout: 0.5
sampler: {type: neighbor, fanout: [15, 10]}
train: {epochs: 5, eval_every: 1000}
