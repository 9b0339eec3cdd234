# ComplEx with a softmax over all entities and a penalty on cubes (Lacroix et al. 2018).
# data.path has train.txt, valid.txt and test.txt, with a head, a relation and a tail on each line.
seed: [0, 1, 2]
data: {path: ../datasets/downloads/ranking/umls.tar.gz}
task: triple_completion
model: {embedding: 256, score: complex, penalty: 0.005}
batch: {size: 256}
optimizer: {type: adam, lr: 0.01}
train: {epochs: 40, schedule: cosine}
