data:
  path: ../../datasets/downloads/debian
  target: section
  features: []
  undirected: true
  transforms: [remove_loops, deduplicate]
task: node_classification
model:
  encoder: {type: lstm, input: description, width: 128}
  layers: [{type: sage, width: 128}, {type: sage}]
  dropout: 0.5
train: {epochs: 7, eval_every: 1000}
