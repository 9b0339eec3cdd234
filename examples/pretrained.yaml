# Fetches a model of 90 MB on first use. With model.encoder.train=2, its top two layers learn too.
data:
  path: ../datasets/tickets
  target: mood
  features: []
  undirected: true
task: node_classification
model:
  encoder: {type: pretrained, model: sentence-transformers/all-MiniLM-L6-v2, input: text}
  layers: [{type: sage, width: 32}]
memory: {budget: 256MiB}
train: {epochs: 20}
