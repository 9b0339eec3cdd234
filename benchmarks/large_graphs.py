"""Streaming under a budget, and a graph that is larger than memory. It needs NumPy, and 20 GB in DIR.

build/python benchmarks/large_graphs.py build/graphfit streaming DIR
build/python benchmarks/large_graphs.py build/graphfit scale DIR
"""

import shutil
import statistics
import sys
import tempfile
from pathlib import Path

import numpy as np
from measure import train, watch
from workloads.inputs import power_law

WORKLOADS = Path(__file__).parent / "workloads"


def streaming(program: str, folder: Path) -> None:
    power_law().save(folder / "power-law.npz")
    config, data = WORKLOADS / "large-gcn.yaml", f"data.path={folder}/power-law.npz"
    seconds: dict[str, list[float]] = {"auto": [], "1GiB": [], "512MiB": []}
    for _ in range(2):
        for budget, times in seconds.items():
            epochs, outside = train(program, config, data, f"memory.budget={budget}", "train.epochs=5")
            times += [epoch["train_seconds"] for epoch in epochs[2:]]
            peak, retries = max(epoch["peak_bytes"] for epoch in epochs) / 2**20, sum(e["retries"] for e in epochs)
            losses = [round(epoch["train_loss"], 6) for epoch in epochs]
            print(f"{budget}: peak {peak:.0f} MiB, anonymous {outside.anonymous_mib:.0f}, {retries} retries, {losses}")
    for budget, times in seconds.items():
        median = statistics.median(times)
        print(f"{budget}: {median:.2f} s a step, {median / statistics.median(seconds['auto']):.2f}x")


def write_random_graph(folder: Path, nodes: int) -> None:
    """Ten edges and 128 features for each node. The training split is 300 steps at either size."""
    rng = np.random.default_rng(0)
    folder.mkdir()
    features = np.lib.format.open_memmap(folder / "features.npy", "w+", np.float32, (nodes, 128))
    edges = np.lib.format.open_memmap(folder / "edges.npy", "w+", np.int32, (10 * nodes, 2))
    for first in range(0, nodes, 100_000):
        features[first : first + 100_000] = rng.random((100_000, 128), np.float32) - 0.5
        edges[10 * first : 10 * first + 1_000_000] = rng.integers(0, nodes, (1_000_000, 2), np.int32)
    np.save(folder / "label.npy", features[:, :4].argmax(1))
    split = np.full(nodes, -1, np.int8)
    split[rng.choice(nodes, 300 * 1024, replace=False)] = 0
    np.save(folder / "split.npy", split)


def scale(program: str, folder: Path, *overrides: str) -> None:
    for nodes in (1_000_000, 10_000_000):
        write_random_graph(folder / "arrays", nodes)
        converting = watch([program, "convert", str(folder / "arrays"), str(folder / "converted")])
        shutil.rmtree(folder / "arrays")
        gigabytes = sum(file.stat().st_size for file in (folder / "converted").iterdir()) / 1e9
        print(f"{nodes} nodes, {gigabytes:.1f} GB: converted in {converting}", flush=True)
        settings = [f"data.path={folder}/converted", "data.split=null", "memory.budget=1GiB", "train.epochs=1"]
        epochs, training = train(program, WORKLOADS / "sampled-sage.yaml", *settings, *overrides)
        last = epochs[-1]
        print(f"  {last['steps']} steps of {1e3 * last['train_seconds'] / last['steps']:.1f} ms; all in {training}")
        shutil.rmtree(folder / "converted")


if __name__ == "__main__":
    if len(sys.argv) < 4 or sys.argv[2] not in ("streaming", "scale"):
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory(dir=sys.argv[3]) as scratch:
        if sys.argv[2] == "streaming":
            streaming(sys.argv[1], Path(scratch))
        else:
            scale(sys.argv[1], Path(scratch), *sys.argv[4:])
