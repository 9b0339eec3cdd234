# Speeds at 207 road sensors, 5 to 15 minutes ahead, from the last hour. The files are from github.com/lehaifeng/T-GCN.
data:
  path: ../datasets/downloads/temporal/los_speed.csv
  adjacency: ../datasets/downloads/temporal/los_adj.csv
  window: 12
  horizon: 3
  split: {train: 0.7, val: 0.1, test: 0.2}
task: forecasting
model:
  encoder: {type: gru, width: 32}
  layers:
    - {type: gcn, width: 32, repeat: 2}
  residual: true
batch: {size: 16}
memory: {budget: 256MiB}
optimizer: {type: adam, lr: 0.01}
train: {epochs: 15, schedule: cosine}
