# LightGCN (He et al. 2020) on Amazon's electronics reviews.
# data.path has train.txt and test.txt, with a line of "user item item ..." for each user.
seed: [0, 1, 2]
data:
  path: ../datasets/downloads/ranking/amazon-electronics
  split: {files: {train: train.txt, test: test.txt}, val: 0.05}
task: recommendation
model:
  embedding: 64
  layers:
    - {type: lightgcn, hops: 2}
  penalty: 1.0e-4
batch: {size: 2048}
optimizer: {type: adam, lr: 0.005}
train: {epochs: 100, eval_every: 5}
