# ComplEx with a softmax over all entities and a penalty on cubes (Lacroix et al. 2018).
# data.path has train.txt, valid.txt and test.txt, with a head, a relation and a tail on each line.
data: {path: ../datasets/downloads/ranking/WN18RR.tar.gz}
task: triple_completion
model: {embedding: 128, score: complex, penalty: 0.1}
batch: {size: 1024}
optimizer: {type: adam, lr: 0.03}
train: {epochs: 6, schedule: cosine}
