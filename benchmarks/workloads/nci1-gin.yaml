data: {path: ../../datasets/downloads/NCI1.zip, split: {train: 1}}
task: graph_classification
model:
  layers: [{type: gin, width: 64, repeat: 5}]
  norm: batch
  bare_last_layer: true
train: {epochs: 15}
