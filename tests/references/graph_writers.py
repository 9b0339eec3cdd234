"""Writes graphs into the working directory with NetworkX, SciPy and NumPy, and with the manual's lines for PyG."""

import json
import re
import sys
from pathlib import Path

import networkx as nx
import numpy as np
import scipy.io
import scipy.sparse
import torch
from torch_geometric.data import Data
from torch_geometric.datasets import KarateClub

club = nx.relabel_nodes(nx.karate_club_graph(), lambda node: f"né{node}")
Path("club").mkdir()
Path("club/nodes.csv").write_text("id,club\n" + "".join(f"{node},{own}\n" for node, own in club.nodes("club")))
both_ways = club.to_directed().edges.data("weight")
Path("club/edges.csv").write_text("source,target,weight\n" + "".join(f"{a},{b},{w}\n" for a, b, w in both_ways))
nx.write_graphml(club, "club.graphml")
nx.write_graphml(club, "club.graphml.gz")
nx.write_gml(club, "club.gml")
nx.write_edgelist(club, "club.edgelist")
Path("club.json").write_text(json.dumps(nx.node_link_data(club)))

matrix = nx.to_scipy_sparse_array(club)
scipy.io.mmwrite("club.mtx", matrix)
scipy.sparse.save_npz("club-csr.npz", matrix)
scipy.sparse.save_npz("club-coo.npz", matrix.tocoo())
np.save("club.npy", matrix.toarray())
np.savetxt("club.txt", matrix.toarray())

path = nx.path_graph(5)
nx.set_node_attributes(path, {node: [float(node), 0.5] for node in path}, "x")
nx.write_gml(path, "vectors.gml")
Path("vectors.json").write_text(json.dumps(nx.node_link_data(path)))

export = re.search(r"```python\n(.*?)```", Path(sys.argv[1]).read_text(), re.DOTALL)[1]
many = [
    Data(torch.randn(n, 3), torch.tensor([[0], [n - 1]]), torch.randn(1, 2), torch.tensor([n % 2])) for n in (2, 3, 4)
]
for name, dataset in ("lone", KarateClub()), ("many", many):
    exec(export, {"dataset": dataset})
    Path("data.npz").rename(f"{name}.npz")
