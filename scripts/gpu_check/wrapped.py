"""A PyG model under `graphfit.wrap`, with its batch left on the host. It runs as a program of its own."""

import copy
import json
import sys
import sysconfig
import time
from collections.abc import Iterator
from typing import Any

import torch

from .host import HAS_PYG, MIB, Host, Row, verdict


def wrapped(host: Host) -> Iterator[Row]:
    packages = host.programs / "site-packages"
    if not HAS_PYG or not (packages / f"graphfit/_engine{sysconfig.get_config_var('EXT_SUFFIX')}").exists():
        reason = "it was built for another Python; see docs/cuda.md" if HAS_PYG else "PyG is absent"
        yield "a wrapped PyG model", "skip", reason
        return
    start = (
        f"import sys; sys.path.insert(0, {str(packages)!r}); from gpu_check.wrapped import main; main({host.device!r})"
    )
    for name, own in host.result(sys.executable, "-B", "-c", start, with_libraries=True).items():
        figures = (
            f"{own['packs']} packs, {own['peak'] / MIB:.0f} of {own['budget'] / MIB:.0f} MiB, "
            f"gradient within {own['error']:.0e}, {own['time']:.2f}x the bare time"
        )
        is_split = (own["packs"] > 1) == (name == "split")
        yield (
            f"a wrapped PyG model, {name}",
            verdict(is_split and own["peak"] <= own["budget"] and own["error"] < 1e-9),
            figures,
        )


def main(device: str) -> None:
    from torch_geometric import nn as pyg
    from torch_geometric.data import Batch
    from torch_geometric.datasets import FakeDataset

    import graphfit

    torch.set_default_dtype(torch.float64)
    data = Batch.from_data_list(list(FakeDataset(512 if device == "cuda" else 32, avg_num_nodes=300, avg_degree=5)))
    layers = [
        (pyg.GINConv(pyg.MLP([64, 128, 128])), "x, edge_index -> x"),
        (pyg.GATConv(128, 32, heads=4), "x, edge_index -> x"),
        (pyg.EdgeConv(pyg.MLP([256, 32, 10], norm=None)), "x, edge_index -> x"),
        (pyg.global_mean_pool, "x, batch -> x"),
    ]
    bare = pyg.Sequential("x, edge_index, batch", layers).to(device)
    on_host = [data.x.double(), data.edge_index, data.batch]

    def step(model: Any) -> tuple[Any, float]:
        for _ in range(2):  # the first measures and warms up
            start = time.perf_counter()
            model.zero_grad()
            model(*(own.to(device) if model is bare else own for own in on_host)).square().sum().backward()
            gradient = torch.cat([own.grad.flatten() for own in model.parameters()]).cpu()
        return gradient, time.perf_counter() - start

    expected, seconds = step(bare)
    whole = graphfit.plan(bare, *on_host).whole_bytes
    results = {}
    for name, budget in (("whole", 2 * whole), ("split", whole // 4)):
        model = graphfit.wrap(copy.deepcopy(bare), budget)
        gradient, own_seconds = step(model)
        error = float((gradient - expected).abs().max() / expected.abs().max())
        last = model.last_step
        results[name] = {
            "packs": last.packs,
            "peak": last.peak_bytes,
            "budget": budget,
            "error": error,
            "time": own_seconds / seconds,
        }
    print(json.dumps(results))
