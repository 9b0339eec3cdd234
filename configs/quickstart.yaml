# Needs no download. It generates 4,000 graphs of 24 to 2,000 nodes, in classes of 70%, 20% and 10% that differ only
# in their wiring. To see that, add the override data.transforms=remove_edges.
data:
  generate: {type: mixing, graphs: 4000}
task: graph_classification
model:
  layers:
    - {type: gin, width: 32, repeat: 2}
  norm: layer
  dropout: 0.1
  readout: mean
sampler: {type: weighted, weights: balanced}  # each class is drawn equally often
batch:
  size: 32         # graphs in an optimizer step
  max_nodes: 2500  # a larger step runs as several packs, with the same gradient
  max_edges: 10000
metrics: [macro_f1, accuracy]
optimizer: {type: adam, lr: 0.003}
train: {epochs: 20}
