# The section of each Debian package, from its one-line description and its dependencies, as one step over the whole graph.
# data.path has nodes.csv.gz (id, description, section, split) and edges.csv.gz, made from Debian 12's package index.
data:
  path: ../datasets/downloads/debian
  target: section
  features: []
  undirected: true
task: node_classification
model:
  encoder: {type: lstm, input: description, width: 128, word_dropout: 0.1}
  layers:
    - {type: sage, width: 128}
    - {type: sage}
  dropout: 0.5
  input_dropout: 0.2
metrics: [accuracy]
memory: {budget: 512MiB}
optimizer: {type: adam, lr: 0.02}
train: {epochs: 50, eval_every: 5, warmup: 3, schedule: {type: cosine, end: 0.1}}
