# LightGCN (He et al. 2020) on Amazon's electronics reviews.
# data.path has train.txt and test.txt, with a line of "user item item ..." for each user.
seed: [0, 1, 2]
data:
  path: ../datasets/downloads/ranking/amazon-electronics
  split: {files: {train: train.txt, test: test.txt}, val: 0.03}
task: recommendation
model:
  embedding: 64
  layers:
    - {type: lightgcn, hops: 4}
  penalty: 1.0e-3
batch: {size: 2048}
optimizer: {type: adam, lr: 0.005}
train: {epochs: 80, eval_every: 4, monitor: val_loss}
