# Writes a molecule's SMILES from its graph.
# data.path is ogbg-molesol's folder from the Open Graph Benchmark, with raw/, split/ and mapping/.
data:
  path: ../datasets/downloads/ogb/ogbg_molesol
  target: smiles
  features: [node_feat_0, node_feat_2, node_feat_4, node_feat_7, node_feat_8, edge_feat_0]
task: graph_to_sequence
model:
  embedding: 64
  layers:
    - {type: gine, width: 64, repeat: 3}
  norm: layer
  residual: true
  decoder: {width: 128, tokens: chars, dropout: 0.2}
batch: {size: 32}
memory: {budget: 256MiB}
optimizer: {type: adam, lr: 0.003}
train: {epochs: 30, clip: 1}
