"""Measures the engine from Python: training beside the command line, Parquet beside CSV, and molecules.

usage: build/python benchmarks/workloads/frames.py PROGRAM DATA [CHECK...]

PROGRAM is build/graphfit. DATA is the folder with ogb/, molecules/ and tu/NCI1.zip.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import graphfit as gf
from graphfit._data import molecules


def seconds(*actions: Callable[[], Any], rounds: int = 3) -> list[float]:
    """The median of each, as they take turns."""
    times: list[list[float]] = [[] for _ in actions]
    for _ in range(rounds):
        for action, own in zip(actions, times, strict=True):
            start = time.perf_counter()
            action()
            own.append(time.perf_counter() - start)
    return [statistics.median(own) for own in times]


def command(*words: Any) -> Callable[[], Any]:
    return lambda: subprocess.run(list(map(str, words)), check=True, capture_output=True)


def training(program: Path, data: Path, folder: Path) -> None:
    changes = {"data.path": str(data / "tu/NCI1.zip"), "train.epochs": 40, "output": str(folder / "run")}
    config = Path(__file__).with_name("nci1-gin.yaml")
    by_command = command(program, "train", config, "--overwrite", *(f"{key}={value}" for key, value in changes.items()))
    theirs, ours = seconds(by_command, lambda: gf.train(config, overrides=changes, overwrite=True, progress=False))
    print(f"40 epochs on NCI1: {ours:.2f} s, and {theirs:.2f} s by the command line: {ours / theirs:.2f}x")


def parquet(program: Path, _: Path, folder: Path) -> None:
    ends = np.random.default_rng(0).integers(1_000_000, size=(2, 10_000_000))
    edges = pd.DataFrame({"source": ends[0], "target": ends[1]})
    edges.to_csv(folder / "edges.csv", index=False)
    edges.to_parquet(folder / "edges.parquet")
    options = {"edges": {"source": "source", "target": "target"}}
    text, typed = seconds(
        lambda: gf.Dataset(folder / "edges.csv", **options), lambda: gf.Dataset(folder / "edges.parquet", **options)
    )
    print(f"10 million edges: {typed:.2f} s from Parquet, and {text:.2f} s from CSV: {text / typed:.1f}x")


def ogb(_: Path, data: Path, __: Path) -> None:
    for name in ("ogbg_molbace", "ogbg_molesol"):

        def table(file: str, folder: Path = data / "ogb" / name) -> Any:
            return np.loadtxt(folder / f"{file}.csv.gz", int, delimiter=",")

        parsed = molecules.parse(list(pd.read_csv(data / "ogb" / name / "mapping/mol.csv.gz").smiles))
        nodes, edges = map(pd.DataFrame, molecules.atoms_and_bonds(parsed, list(map(str, range(len(parsed))))))
        bonds = edges[edges.groupby("graph").cumcount() < edges.groupby("graph").source.transform("size") // 2]
        ours = {"raw/node-feat": nodes.iloc[:, 2:], "raw/edge": bonds.iloc[:, 1:3], "raw/edge-feat": bonds.iloc[:, 3:]}
        differing = {
            key: int(count) for file, own in ours.items() for key, count in (own != table(file)).sum().items() if count
        }
        parts = np.array(molecules.scaffold_split(parsed))
        same = sum(
            (parts[table(f"split/scaffold/{file}")] == part).sum()
            for part, file in (("train", "train"), ("val", "valid"), ("test", "test"))
        )
        print(f"{name}: {len(nodes)} atoms, {len(bonds)} bonds; cells that differ: {differing}")
        print(f"{name}: {same} of {len(parts)} molecules are in OGB's part of the split")


def molecule(_: Path, data: Path, folder: Path) -> None:
    frame = pd.read_csv(data / "molecules/Lipophilicity.csv.gz")
    gf.train(data=gf.Dataset.from_smiles(frame), target="exp", overrides={"train.epochs": 15}, output=folder / "lipo")
    run, smiles = gf.load(folder / "lipo"), iter(frame.smiles)
    (each,) = seconds(lambda: run.predict(next(smiles)), rounds=1000)
    print(f"one molecule: {1e3 * each:.2f} ms, by {json.dumps(run.config['model']['layers'])}")


if __name__ == "__main__":
    checks = {check.__name__: check for check in (ogb, parquet, training, molecule)}
    if len(sys.argv) < 3 or not set(sys.argv[3:]) <= checks.keys():
        sys.exit(f"{__doc__}\nThe checks: {', '.join(checks)}")
    warnings.simplefilter("ignore")
    for chosen in sys.argv[3:] or checks:
        with tempfile.TemporaryDirectory() as scratch:
            checks[chosen](Path(sys.argv[1]), Path(sys.argv[2]).resolve(), Path(scratch))
