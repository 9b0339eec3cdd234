"""Small data and configs for the engine's trainer."""

import itertools
import subprocess
import sys
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd

import graphfit as gf

PROGRAM = Path(gf.__file__).parents[2] / "graphfit"  # in a build folder, beside site-packages


def command(*arguments):
    """The C++ program where there is one, since that has its own Parquet library."""
    start = [PROGRAM] if PROGRAM.is_file() else [sys.executable, "-m", "graphfit"]
    done = subprocess.run([*start, *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def people(count=200, seed=0):
    """The label follows from a node's own income and from the team of its neighbours."""
    rng = np.random.default_rng(seed)
    team = rng.integers(2, size=count)
    nodes = pd.DataFrame(
        {
            "id": np.arange(count) * 3 + 100,
            "income": rng.normal(size=count).round(3),
            "noise": rng.normal(size=count).astype(np.float32),
            "team": np.array(["red", "blue"])[team],
        }
    )
    nodes["label"] = np.where(nodes.income + team > 0.5, "stays", "leaves")
    nodes.loc[::17, "noise"] = np.nan
    ends = rng.integers(count, size=(2, 6 * count))
    ends = ends[:, team[ends[0]] == team[ends[1]]]
    edges = pd.DataFrame({"source": nodes.id.values[ends[0]], "target": nodes.id.values[ends[1]]})
    return nodes, edges.assign(weight=rng.uniform(0.5, 1, len(edges)))


def node_job(layer="sage", epochs=3, **sections):
    layers = [{"width": 8, "repeat": 2, **(layer if isinstance(layer, dict) else {"type": layer})}]
    return {"task": "node_classification", "model": {"layers": layers}, "train": {"epochs": epochs}, **sections}


def losses(run):
    return list(run.history.train_loss)


def with_motifs(count, seed=0):
    """Random trees. Half have a house on them, whose six edges are marked, and half a ring of five."""
    graphs = []
    for number in range(count):
        base = nx.barabasi_albert_graph(12 + number % 13, 1, seed=seed * count + number)
        motif = nx.house_graph() if number % 2 else nx.cycle_graph(5)
        graph = nx.disjoint_union(base, motif)
        graph.add_edge(number % len(base), len(base) + 4)
        graph.graph = {"label": "house" if number % 2 else "ring"}
        graphs.append((graph, {(len(base) + a, len(base) + b) for a, b in motif.edges}))
    return graphs


def molecules(count=120):
    """Chains on a few rings, with a number that grows with their oxygens."""
    rings = [
        "c1ccccc1",
        "C1CCCCC1",
        "c1ccncc1",
        "C1CCOC1",
        "C1CC1",
        "c1ccsc1",
        "C1CCNCC1",
        "C1CCC1",
        "c1cnccn1",
        "C1CCCC1",
    ]
    chains = ["".join(own) for length in (1, 2, 3) for own in itertools.product(["C", "CO", "CN"], repeat=length)]
    smiles = [chain + ring for chain, ring in itertools.islice(itertools.product(chains, rings), count)]
    values = [own.count("O") - 0.3 * own.count("N") for own in smiles]
    return pd.DataFrame({"CMPD_CHEMBLID": [f"M{i}" for i in range(count)], "exp": values, "smiles": smiles})
