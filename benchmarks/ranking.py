"""Ranking: LightGCN beside PyG's, the top k beside PyTorch and Faiss, and ten million ids.

build/python benchmarks/ranking.py build lastfm DATA_DIR
build/python benchmarks/ranking.py build top              (it needs faiss-cpu)
build/python benchmarks/ranking.py build scale EMPTY_DIR  (with 25 GB free there and in TMPDIR)
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from measure import train, watch

ROOT = Path(__file__).resolve().parent.parent


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def peer(*arguments: str | Path) -> Any:
    return json.loads(output_of(sys.executable, ROOT / "benchmarks/workloads/ranking_peers.py", *arguments))


def lastfm(build: Path, data: Path) -> None:
    folder = data / "ranking/lastfm"
    rows: dict[str, list[dict[str, float]]] = {"graphfit": [], "PyG": []}
    for seed in range(3):
        with tempfile.TemporaryDirectory() as run:
            job = [str(ROOT / "configs/lastfm_lightgcn.yaml"), f"data.path={folder}", f"seed={seed}", f"output={run}"]
            watch([str(build / "graphfit"), "train", *job])
            summary = json.loads(Path(run, "summary.json").read_text())
            seconds = float(pd.read_json(Path(run, "metrics.jsonl"), lines=True).train_seconds.median())
        rows["graphfit"].append(
            {name: summary[f"test_{name}_at_20"] for name in ("recall", "ndcg")} | {"seconds": seconds}
        )
        rows["PyG"].append(peer("lastfm", folder, str(seed)))
    for name, runs in rows.items():
        print(name, *(f"{key} {statistics.mean(run[key] for run in runs):.4f}" for key in runs[0]))


def top(build: Path) -> None:
    seconds, held = map(float, output_of(build / "benchmark_top").split())
    print(f"graphfit: {seconds:.1f} s, and {held / 2**20:.1f} MiB beyond the vectors", flush=True)
    for name in ("torch", "faiss"):
        theirs = peer(name)
        print(f"{name}: {theirs:.1f} s, {theirs / seconds:.1f}x", flush=True)


MANY_IDS = """
data: {path: links.csv, split: {train: 0.9999, val: 0.0001, test: 0}}
task: recommendation
model: {embedding: 64}
batch: {size: 4096}
optimizer: adagrad
memory: {budget: 512MiB}
train: {epochs: 1}
"""


def scale(build: Path, folder: Path) -> None:
    """Half of the ids are users, and each id has a link. All sizes have five million links."""
    config = folder / "ids.yaml"
    config.write_text(MANY_IDS)
    rng = np.random.default_rng(0)
    for ids in (100_000, 5_000_000, 10_000_000):
        links = {name: rng.permutation(5_000_000) % (ids // 2) for name in ("user", "item")}
        pd.DataFrame(links).to_csv(folder / "links.csv", index=False)
        for overrides in ([], ["memory.budget=16GiB"], ["optimizer=adam"]):
            if overrides and ids == 5_000_000:
                continue
            os.sync()
            epochs, outside = train(str(build / "graphfit"), config, *overrides)
            step, peak = 1000 * epochs[-1]["train_seconds"] / epochs[-1]["steps"], epochs[-1]["peak_bytes"] / 2**20
            print(ids, "ids", *overrides, f"{step:.1f} ms a step, peak {peak:.0f} MiB; in all {outside}", flush=True)


if __name__ == "__main__":
    match sys.argv[1:]:
        case [programs, "lastfm", folder]:
            lastfm(Path(programs).resolve(), Path(folder).resolve())
        case [programs, "top"]:
            top(Path(programs).resolve())
        case [programs, "scale", folder]:
            scale(Path(programs).resolve(), Path(folder).resolve())
        case _:
            sys.exit(__doc__)
