# ComplEx with a penalty on cubes (Lacroix et al. 2018), and a softmax over drawn negatives.
# data.path has train.txt, valid.txt and test.txt, with a head, a relation and a tail on each line.
data:
  path: ../datasets/downloads/ranking/WN18RR.tar.gz
  negatives: 48
task: triple_completion
model: {embedding: 128, score: complex, penalty: 0.03}
loss: {type: softmax, over: negatives}
batch: {size: 1024}
optimizer: {type: adam, lr: 0.02}
train: {epochs: 14, eval_every: 7, schedule: cosine}
