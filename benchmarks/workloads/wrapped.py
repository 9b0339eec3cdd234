"""Measures `graphfit.wrap` on models as PyG's and Hugging Face's examples write them.

usage: build/python benchmarks/workloads/wrapped.py DATA [CHECK...]

DATA is the folder with tu/DD.zip and tu/NCI1.zip. Memory is the growth of a child process, read from outside. Times are
medians of bare and wrapped steps that take turns in processes of their own.
"""

import copy
import ctypes
import multiprocessing
import re
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple

import inputs
import torch
import torch.nn.functional as F
from torch_geometric import nn as pyg
from torch_geometric.data import Batch, Data

import graphfit as gf

MIB = 2**20
Job = Callable[[], tuple[Any, list[Any]]]  # makes a model and its batches
Row = tuple[str, bool]


class GIN(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, features: int, norm: str | None) -> None:
        super().__init__()
        self.convs = torch.nn.ModuleList(
            pyg.GINConv(pyg.MLP([size, 64, 64], norm=norm)) for size in [features] + [64] * 4
        )
        self.head = torch.nn.Linear(64, 2)

    def forward(self, data: Any) -> Any:
        x = data.x
        for conv in self.convs:
            x = conv(x, data.edge_index).relu()
        return self.head(pyg.global_mean_pool(x, data.batch))


class TwoLayers(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, first: Any, second: Any) -> None:
        super().__init__()
        self.first, self.second = first, second

    def forward(self, data: Any) -> Any:
        return self.second(F.elu(self.first(data.x, data.edge_index)), data.edge_index)


def as_data(graph: inputs.Graph) -> Any:
    x, edge_index, y = map(torch.as_tensor, (graph.features, graph.edges, graph.labels))
    return Data(x=x, edge_index=edge_index.contiguous(), y=y.view(-1))


def gin_on(path: Path, batch_size: int, norm: str | None) -> tuple[Any, list[Any]]:
    graphs = list(map(as_data, inputs.collection(path)))
    steps = torch.randperm(len(graphs)).split(batch_size)[:-1]
    return GIN(graphs[0].num_features, norm), [Batch.from_data_list([graphs[i] for i in step]) for step in steps]


def on_power_law(kind: str) -> tuple[Any, list[Any]]:
    if kind == "GAT":
        layers = [pyg.GATConv(128, 32, heads=4), pyg.GATConv(128, 40)]
    else:
        layers = [pyg.EdgeConv(pyg.MLP(sizes, norm=None)) for sizes in ([256, 64, 64], [128, 64, 40])]
    return TwoLayers(*layers), [as_data(inputs.power_law())]


class Outcome(NamedTuple):
    seconds: float
    packs: int
    retries: int
    gradient: Any  # of the last batch


def serve(job: Job, options: dict[str, Any] | None, parent: Connection) -> None:
    """Steps through the batches whenever it is asked to."""
    torch.manual_seed(0)
    model, batches = job()
    model = model if options is None else gf.wrap(model, **options)
    ctypes.CDLL(None).malloc_trim(0)  # or what loading has freed would hide some growth
    parent.send(None)
    while parent.recv():
        start, steps = time.perf_counter(), []
        for data in batches:
            model.zero_grad()
            F.cross_entropy(model(data), data.y).backward()
            steps.append(getattr(model, "last_step", gf.Step()))
        seconds = (time.perf_counter() - start) / len(batches)
        gradient = torch.cat([own.grad.flatten() for own in model.parameters()]).numpy()
        parent.send(Outcome(seconds, steps[-1].packs, sum(step.retries for step in steps), gradient))


class Child:
    def __init__(self, pid: int | None, pipe: Connection) -> None:
        self.folder, self.pipe = Path(f"/proc/{pid}"), pipe
        self.outcomes: list[Outcome] = []
        pipe.recv()
        (self.folder / "clear_refs").write_text("5")  # the peak starts again
        self.idle = self._bytes("VmRSS")

    def _bytes(self, key: str) -> int:
        return int(re.findall(rf"{key}:\s+(\d+)", (self.folder / "status").read_text())[0]) << 10

    def run(self) -> None:
        self.pipe.send(True)
        self.outcomes.append(self.pipe.recv())
        self.growth = self._bytes("VmHWM") - self.idle

    @property
    def seconds(self) -> float:
        return statistics.median(outcome.seconds for outcome in self.outcomes[1:])

    def against(self, bare: "Child") -> str:
        ours, theirs = self.outcomes[-1], bare.outcomes[-1]
        error = abs(ours.gradient - theirs.gradient).max() / abs(theirs.gradient).max()
        return (
            f"{self.growth / MIB:.0f} MiB ({self.growth / bare.growth:.2f}x), {1e3 * self.seconds:.4g} ms "
            f"({self.seconds / bare.seconds:.2f}x), {ours.packs} packs, "
            f"{sum(own.retries for own in self.outcomes)} retries, gradient within {error:.0e}"
        )


@contextmanager
def started(job: Job, options: dict[str, Any] | None) -> Iterator[Child]:
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=serve, args=(job, options, theirs))
    process.start()
    theirs.close()
    try:
        yield Child(process.pid, ours)
    finally:
        process.kill()
        process.join()


def beside_bare(
    title: str, job: Job, rounds: int, variants: Callable[[int], dict[str, dict[str, Any]]]
) -> Iterator[tuple[str, dict[str, Any], Child, Child]]:
    """`variants` gets the bare model's growth, and names the options of each wrapped one."""
    with ExitStack() as stack:
        bare = stack.enter_context(started(job, None))
        bare.run()
        options = variants(bare.growth)
        children = [stack.enter_context(started(job, own)) for own in options.values()]
        for _ in range(1 + rounds):
            for child in (*children, bare):
                child.run()
    print(f"{title}, bare: {bare.growth / MIB:.0f} MiB, {1e3 * bare.seconds:.4g} ms a step", flush=True)
    for (name, own), child in zip(options.items(), children, strict=True):
        yield f"  {name}: {child.against(bare)}", own, child, bare


def split(data: Path) -> Iterator[Row]:
    def shares(peak: int) -> dict[str, dict[str, Any]]:
        return {
            f"1/{share}, {peak // share / MIB:.0f} MiB, kernels={kernels}": {
                "budget": peak // share,
                "kernels": kernels,
            }
            for kernels in (True, False)
            for share in (2, 4, 8)
        }

    for norm, most_time in (("batch_norm", 4), (None, 1.5)):
        job = partial(gin_on, data / "tu/DD.zip", 256, norm)
        for text, options, child, bare in beside_bare(f"DD, 256 graphs, norm={norm}", job, 2, shares):
            is_quick = child.seconds <= most_time * bare.seconds or not options["kernels"]
            yield text, is_quick and child.growth <= 1.1 * options["budget"] + 32 * MIB


def fitting(data: Path) -> Iterator[Row]:
    def either(_: int) -> dict[str, dict[str, Any]]:
        return {f"kernels={kernels}": {"kernels": kernels} for kernels in (True, False)}

    for name, batch_size in (("DD", 256), ("DD", 32), ("NCI1", 32)):
        job = partial(gin_on, data / f"tu/{name}.zip", batch_size, "batch_norm")
        for text, options, child, bare in beside_bare(f"{name}, {batch_size} graphs", job, 5, either):
            yield text, child.seconds <= 1.05 * bare.seconds or not options["kernels"]


def one_graph(_: Path) -> Iterator[Row]:
    def variants(share: int, peak: int) -> dict[str, dict[str, Any]]:
        return {"auto": {}, f"1/{share}, {peak // share / MIB:.0f} MiB": {"budget": peak // share}}

    for kind, most_memory, most_time in (("GAT", 1 / 3, 1 / 2), ("EdgeConv", 1 / 4, 1.5)):
        for text, _options, child, bare in beside_bare(kind, partial(on_power_law, kind), 2, partial(variants, 5)):
            error = abs(child.outcomes[-1].gradient - bare.outcomes[-1].gradient).max()
            is_equal = error <= 1e-3 * abs(bare.outcomes[-1].gradient).max()
            yield (
                text,
                is_equal and child.growth <= most_memory * bare.growth and child.seconds <= most_time * bare.seconds,
            )


def minilm(_: Path) -> Iterator[Row]:
    import transformers

    name = "sentence-transformers/all-MiniLM-L6-v2"
    no_dropout = {"hidden_dropout_prob": 0.0, "attention_probs_dropout_prob": 0.0}
    bare = transformers.AutoModelForSequenceClassification.from_pretrained(name, num_labels=3, **no_dropout)
    texts = [line for line in Path(inputs.__file__).read_text().splitlines() if line.strip()][:32]
    tokens = transformers.AutoTokenizer.from_pretrained(name)(texts, padding=True, return_tensors="pt")
    wrapped, found = gf.wrap(copy.deepcopy(bare.double().train()), max_rows=4), []
    for model in (wrapped, bare):
        out = model(**tokens, labels=torch.arange(32) % 3)
        out.loss.backward()
        found.append(
            [out.loss.detach(), out.logits.detach(), torch.cat([own.grad.flatten() for own in model.parameters()])]
        )
    error = max(float((ours - theirs).abs().max() / theirs.abs().max()) for ours, theirs in zip(*found, strict=True))
    yield f"MiniLM in {wrapped.last_step.packs} packs: loss, logits and gradient within {error:.0e}", error <= 1e-9


def main() -> int:
    checks = {check.__name__: check for check in (split, fitting, one_graph, minilm)}
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= checks.keys():
        sys.exit(f"{__doc__}\nThe checks: {', '.join(checks)}")
    missed = 0
    for name in sys.argv[2:] or checks:
        for text, is_met in checks[name](Path(sys.argv[1])):
            print(text, "" if is_met else " MISSED", flush=True)
            missed += not is_met
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
