"""PyG's LightGCN on LastFM, and the top k by PyTorch and by Faiss. Each prints JSON.

usage: ranking_peers.py lastfm LASTFM_DIR SEED
       ranking_peers.py torch|faiss
"""

import json
import statistics
import sys
import time
from pathlib import Path

import numpy as np
import torch
from torch import Tensor


def ranking_scores(scores: Tensor, known: Tensor, held_out: Tensor) -> tuple[float, float]:
    """Recall and NDCG at 20, from matrices of users x items."""
    counts = held_out.sum(1)
    hits = held_out.gather(1, scores.masked_fill(known, -torch.inf).topk(20).indices)[counts > 0].double()
    counts = counts[counts > 0]
    gains = 1 / torch.arange(2, 22).double().log2()
    return float((hits.sum(1) / counts).mean()), float(
        (hits @ gains / gains.cumsum(0)[counts.clamp_max(20) - 1]).mean()
    )


def lastfm(folder: Path, seed: int) -> dict[str, float]:
    """With the settings of configs/lastfm_lightgcn.yaml, and the epoch that has the best recall on validation."""
    from torch_geometric.nn import LightGCN

    torch.manual_seed(seed)
    given, test = (
        torch.as_tensor(np.loadtxt(folder / f"{name}1.txt.gz", np.int64, usecols=(0, 1)) - 1)
        for name in ("data", "test")
    )
    users, items = (torch.cat([given, test]).amax(0) + 1).tolist()
    val, train = given[torch.randperm(len(given))].tensor_split([round(0.05 * len(given))])

    def matrix(pairs: Tensor) -> Tensor:
        return torch.zeros(users, items, dtype=torch.bool).index_put_((pairs[:, 0], pairs[:, 1]), torch.tensor(True))

    in_train, in_val, in_test = matrix(train), matrix(val), matrix(test)
    links = train.T + torch.tensor([[0], [users]])
    edges = torch.cat([links, links.flip(0)], 1)
    model = LightGCN(users + items, 64, 3)
    torch.nn.init.normal_(model.embedding.weight, 0, 0.1)
    optimizer = torch.optim.Adam(model.parameters(), 0.01, fused=True)
    seconds, best = [], (0.0, 0.0, 0.0)
    for epoch in range(1, 101):
        start = time.perf_counter()
        for batch in torch.randperm(len(train)).split(2048):
            pairs = torch.cat(
                [links[:, batch], torch.stack([links[0, batch], torch.randint(items, batch.shape) + users])], 1
            )
            optimizer.zero_grad()
            vectors = model.get_embedding(edges)
            ends = vectors[pairs[0]], vectors[pairs[1]]
            truths, negatives = (ends[0] * ends[1]).sum(1).chunk(2)
            size = sum(end[: len(batch)].square().sum() for end in ends) / len(batch)
            (model.recommendation_loss(truths, negatives, lambda_reg=0) + 1e-4 * size).backward()
            optimizer.step()
        seconds.append(time.perf_counter() - start)
        if epoch % 5 == 0:
            vectors = model.get_embedding(edges).detach()
            scores = vectors[:users] @ vectors[users:].T
            best = max(
                best, (ranking_scores(scores, in_train, in_val)[0], *ranking_scores(scores, in_train | in_val, in_test))
            )
    return {"recall": best[1], "ndcg": best[2], "seconds": statistics.median(seconds)}


def top(peer: str) -> float:
    """Neither passes over known links, which graphfit does."""
    rng = np.random.default_rng(0)
    users, items = (rng.standard_normal((count, 64), np.float32) for count in (10_000, 1_000_000))
    if peer == "faiss":
        import faiss

        index = faiss.IndexFlatIP(64)
        index.add(items)
        start = time.perf_counter()
        index.search(users, 10)
        return time.perf_counter() - start
    start = time.perf_counter()
    products = torch.empty(500, 50_000)  # 95 MiB
    for some in torch.as_tensor(users).split(500):
        parts = [torch.mm(some, tile.T, out=products).topk(10) for tile in torch.as_tensor(items).split(50_000)]
        places = torch.cat([part.values for part in parts], 1).topk(10).indices
        torch.cat([part.indices + 50_000 * i for i, part in enumerate(parts)], 1).gather(1, places)
    return time.perf_counter() - start


if __name__ == "__main__":
    print(json.dumps(lastfm(Path(sys.argv[2]), int(sys.argv[3])) if sys.argv[1] == "lastfm" else top(sys.argv[1])))
