"""The workloads' data as NumPy arrays, from which both graphfit and the other libraries train."""

import csv
import gzip
import re
import zipfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

Array = Any


@dataclass
class Graph:
    features: Array  # or word ids, padded with 0
    labels: Array
    edges: Array  # [2, edges], in both directions
    is_training: Array = None

    def save(self, path: Path) -> None:
        np.savez(
            path, node_features=self.features, node_labels=self.labels, edges=self.edges.T, train_mask=self.is_training
        )

    @staticmethod
    def load(path: Path) -> "Graph":
        arrays = np.load(path)
        return Graph(arrays["node_features"], arrays["node_labels"], arrays["edges"].T, arrays["train_mask"])


def simple_undirected(sources: Array, targets: Array) -> Array:
    """By target, with no loops or duplicates."""
    nodes = int(max(sources.max(), targets.max())) + 1
    sources, targets = sources[sources != targets].astype(np.int64), targets[sources != targets].astype(np.int64)
    codes = np.union1d(targets * nodes + sources, sources * nodes + targets)
    return np.stack(np.divmod(codes, nodes)[::-1])


def power_law(scale: float = 1) -> Graph:
    """The size of ogbn-arxiv. One end of each edge is uniform; the other has rank r with a chance of about r^-0.75."""
    nodes, pairs = round(169_343 * scale), round(1_166_243 * scale)
    rng = np.random.default_rng(0)
    chances = rng.permutation((1.0 + np.arange(nodes)) ** -0.75)
    sources = rng.integers(nodes, size=pairs)
    edges = simple_undirected(sources, rng.choice(nodes, pairs, p=chances / chances.sum()))
    is_training = rng.random(nodes) < 0.54
    return Graph(rng.standard_normal((nodes, 128), np.float32), rng.integers(40, size=nodes), edges, is_training)


def cora(path: Path) -> Graph:
    arrays = np.load(path)

    def entries(matrix: str) -> tuple[Array, Array]:
        lengths = np.diff(arrays[f"{matrix}_indptr"])
        return np.arange(len(lengths)).repeat(lengths), arrays[f"{matrix}_indices"]

    features = np.zeros(arrays["attr_shape"], np.float32)
    features[entries("attr")] = arrays["attr_data"]
    labels = arrays["labels"].astype(np.int64)
    return Graph(features, labels, simple_undirected(*entries("adj")), np.arange(len(labels)) < 140)


def debian(folder: Path) -> Graph:
    def table(name: str) -> list[dict[str, str]]:
        with gzip.open(folder / f"{name}.csv.gz", "rt", encoding="utf-8") as file:
            return list(csv.DictReader(file))

    packages = table("nodes")
    number = {package["id"]: i for i, package in enumerate(packages)}
    ends = np.array([[number[edge[end]] for end in ("source", "target")] for edge in table("edges")])
    is_training = np.array([package["split"] == "train" for package in packages])
    texts = [re.findall(r"\w+", package["description"].lower()) for package in packages]
    seen = Counter(word for i in np.flatnonzero(is_training) for word in texts[i])
    known = {word: 2 + rank for rank, (word, count) in enumerate(seen.most_common()) if count >= 2}
    words = np.zeros((len(texts), max(len(text) for text in texts)), np.int64)
    for i, text in enumerate(texts):
        words[i, : max(len(text), 1)] = [known.get(word, 1) for word in text] or [1]
    _, sections = np.unique([package["section"] for package in packages], return_inverse=True)
    return Graph(words, sections, simple_undirected(ends[:, 0], ends[:, 1]), is_training)


def collection(path: Path) -> list[Graph]:
    """A TU dataset, with its node labels one-hot."""
    with zipfile.ZipFile(path) as archive:
        ends, owners, kinds, classes = (
            np.loadtxt(
                archive.open(next(name for name in archive.namelist() if name.endswith(f"_{part}.txt"))),
                int,
                delimiter=",",
            )
            for part in ("A", "graph_indicator", "node_labels", "graph_labels")
        )
    features = (kinds[:, None] == np.unique(kinds)).astype(np.float32)
    labels = np.searchsorted(np.unique(classes), classes)
    ends = ends[ends[:, 1].argsort(kind="stable")] - 1
    firsts = np.flatnonzero(np.diff(owners, prepend=0))
    parts = zip(
        np.split(features, firsts[1:]), labels, np.split(ends, ends[:, 1].searchsorted(firsts[1:])), firsts, strict=True
    )
    return [Graph(own, label, (edges - first).T.copy()) for own, label, edges, first in parts]
