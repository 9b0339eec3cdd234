# Who writes to whom next, among the students of CollegeMsg (Panzarasa et al. 2009).
# data.path has the columns src, dst and time.
seed: [0, 1, 2]
data:
  path: ../datasets/downloads/ranking/CollegeMsg.txt.gz
  edges: {time: time}
  split: {train: 0.7, val: 0.15, test: 0.15}
task: link_prediction
model:
  layers:
    - {type: sage, width: 64, repeat: 2}
  norm: layer
metrics: [average_precision, roc_auc]
sampler: {type: neighbor, fanout: 10, pick: latest}
batch: {size: 256}
optimizer: {type: adam, lr: 0.003}
train: {epochs: 3, warmup: 0.5, schedule: cosine}
