"""A batch sampler that fills batches up to caps on nodes and edges."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal

import torch
from torch import Tensor

from graphfit._errors import InputError, optional_count, whole_number
from graphfit._native import engine


class PackSampler:
    """Batches of as many graphs as the caps allow, for the `batch_sampler` of any `DataLoader`.

    Every epoch and every rank gets the same number of batches, so `len` can plan a schedule of learning rates. Each
    pass over the sampler is the next epoch, unless `set_epoch` says otherwise.

    Args:
        dataset: Graphs with `num_nodes` and `num_edges`; or, to save reading them all, a pair of those for each.
        max_nodes: The most nodes in a batch.
        max_edges: The most edges in a batch.
        batch_size: Draw this many graphs at a time, and divide them into as few batches as the caps allow.
        weights: One for each graph, to draw them in proportion; or "balanced", for equal shares of the classes in `y`.
        replacement: With `weights`, whether a graph may come several times in an epoch.
        draws: With `weights`, the graphs in an epoch. By default as many as there are.
        shuffle: Without `weights`, whether the order is random.
        oversize: What to do with a graph that breaks a cap on its own. `skipped` lists those left out.
        seed: The batches follow from it and the epoch alone. It must be the same on all ranks.
        rank: By default that of `torch.distributed`, if it has been started.
        world_size: Likewise.
    """

    def __init__(
        self,
        dataset: Any,
        *,
        max_nodes: int | None = None,
        max_edges: int | None = None,
        batch_size: int | None = None,
        weights: Sequence[float] | Tensor | Literal["balanced"] | None = None,
        replacement: bool = True,
        draws: int | None = None,
        shuffle: bool = True,
        oversize: Literal["error", "skip"] = "error",
        seed: int = 0,
        rank: int | None = None,
        world_size: int | None = None,
    ) -> None:
        if max_nodes is None and max_edges is None and batch_size is None:
            raise InputError("PackSampler needs max_nodes, max_edges or batch_size, to know when a batch is full.")
        if oversize not in ("error", "skip"):
            raise InputError(f'oversize must be "error" or "skip", but got {oversize!r}.')
        if draws is not None and weights is None:
            raise InputError("draws needs weights: without them, every graph comes once. For equal ones, pass ones.")
        self._rank, ranks = _place(rank, world_size)
        counts = _counts_of(dataset)
        self._arguments = (
            counts,
            optional_count("batch_size", batch_size),
            optional_count("max_nodes", max_nodes),
            optional_count("max_edges", max_edges),
            oversize == "skip",
            shuffle,
            None if weights is None else _weights_of(weights, dataset, len(counts)),
            replacement,
            optional_count("draws", draws),
            whole_number("seed", seed, least=0),
            ranks,
        )
        self._packs = engine.PackSampler(*self._arguments)
        self.skipped: list[int] = self._packs.oversized()
        self._next_epoch = 0
        self._planned: tuple[int, list[list[int]]] | None = None
        self._running_length: int | None = None

    def set_epoch(self, epoch: int) -> None:
        """Makes the next pass that epoch, counted from 0."""
        self._next_epoch = whole_number("epoch", epoch, least=0)

    def _next_batches(self) -> list[list[int]]:
        if self._planned is None or self._planned[0] != self._next_epoch:
            self._planned = (self._next_epoch, self._packs.epoch(self._next_epoch, self._rank))
        return self._planned[1]

    def __len__(self) -> int:
        return self._running_length or len(self._next_batches())

    # A generator, since a DataLoader with workers asks for an iterator that it never uses.
    def __iter__(self) -> Iterator[list[int]]:
        batches = self._next_batches()
        self._next_epoch += 1
        self._planned, self._running_length = None, len(batches)
        try:
            yield from batches
        finally:
            self._running_length = None

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_packs": None, "_running_length": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._packs = engine.PackSampler(*self._arguments)


def _place(rank: int | None, world_size: int | None) -> tuple[int, int]:
    is_distributed = torch.distributed.is_available() and torch.distributed.is_initialized()
    if world_size is None:
        world_size = torch.distributed.get_world_size() if is_distributed else 1
    if rank is None and not is_distributed and world_size != 1:
        raise InputError("world_size needs a rank, since torch.distributed has not been started.")
    if rank is None:
        rank = torch.distributed.get_rank() if is_distributed and world_size != 1 else 0
    if whole_number("rank", rank, least=0) >= whole_number("world_size", world_size):
        raise InputError(f"rank must be below world_size ({world_size}), but got {rank}.")
    return rank, world_size


def _graph_in(item: Any) -> Any:
    """A dataset may yield a graph together with its label."""
    return item[0] if isinstance(item, tuple | list) and hasattr(item[0], "num_nodes") else item


def _size_of(item: Any, index: int) -> tuple[int, int]:
    graph = _graph_in(item)
    if hasattr(graph, "num_nodes"):
        nodes, edges = graph.num_nodes, getattr(graph, "num_edges", 0)
        return (nodes(), edges()) if callable(nodes) and callable(edges) else (nodes or 0, edges or 0)
    if isinstance(graph, tuple | list) and len(graph) == 2 and all(hasattr(count, "__index__") for count in graph):
        return graph[0], graph[1]
    raise InputError(
        f"item {index} of the dataset is a {type(item).__name__}, which has no num_nodes. "
        "Give PackSampler a list of (nodes, edges) in place of the dataset."
    )


def _counts_of(dataset: Any) -> Tensor:
    """int64 [graphs, 3], as the engine takes them."""
    if not hasattr(dataset, "__getitem__") or not hasattr(dataset, "__len__") or len(dataset) == 0:
        raise InputError("PackSampler needs a dataset that can be indexed, with at least one graph; not a loader.")
    is_table = hasattr(dataset, "shape")
    sizes = torch.as_tensor(dataset if is_table else [_size_of(dataset[i], i) for i in range(len(dataset))]).cpu()
    if sizes.shape[1:] != (2,) or sizes.is_floating_point() or (sizes < 0).any():
        raise InputError("the sizes must be a pair of whole numbers for each graph: its nodes and its edges.")
    return torch.nn.functional.pad(sizes.long(), (0, 1))


def _weights_of(weights: Any, dataset: Any, count: int) -> Tensor:
    if isinstance(weights, str):
        if weights != "balanced":
            raise InputError(f'weights must be numbers or "balanced", but got {weights!r}.')
        labels = [getattr(_graph_in(dataset[i]), "y", None) for i in range(count)]
        for index, label in enumerate(labels):
            if label is None or torch.as_tensor(label).numel() != 1:
                raise InputError(f'weights="balanced" needs one class in each y, which graph {index} does not have.')
        _, classes, members = torch.tensor([float(label) for label in labels if label is not None]).unique(
            return_inverse=True, return_counts=True
        )
        return 1 / members[classes].double()
    given = torch.as_tensor(weights, dtype=torch.float64).detach().cpu()
    if given.shape != (count,):
        raise InputError(
            f"weights needs one number for each of the {count} graphs, but its shape is {list(given.shape)}."
        )
    return given.contiguous()
