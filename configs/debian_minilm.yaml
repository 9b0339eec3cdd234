# As debian_lstm.yaml, with a frozen sentence-transformer in place of the LSTM.
data:
  path: ../datasets/downloads/debian
  target: section
  features: []
  undirected: true
task: node_classification
model:
  encoder: {type: pretrained, model: sentence-transformers/all-MiniLM-L6-v2, input: description}
  layers:
    - {type: sage, width: 128}
    - {type: sage}
  dropout: 0.2
metrics: [accuracy]
memory: {budget: 1GiB}
optimizer: {type: adam, lr: 0.03}
train: {epochs: 100, eval_every: 10, warmup: 3, schedule: {type: cosine, end: 0.1}}
