# LightGCN on LastFM, with the settings of He et al. (2020) but for a higher rate.
# data.path has data1.txt and test1.txt, with a user, an artist and a count on each line.
seed: [0, 1, 2]
data:
  path: ../datasets/downloads/ranking/lastfm
  split: {files: {train: data1.txt, test: test1.txt}, val: 0.05}
  exclude: [c2, trustnetwork.txt]
task: recommendation
model:
  embedding: 64
  layers:
    - {type: lightgcn, hops: 3}
  penalty: 1.0e-4
batch: {size: 2048}
optimizer: {type: adam, lr: 0.01}
train: {epochs: 100, eval_every: 5}
