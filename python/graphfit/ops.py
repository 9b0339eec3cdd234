"""Differentiable graph kernels on torch tensors. All but the gathers do without a message for each edge.

>>> graph = Graph(edge_index, num_nodes)
>>> y = spmm(graph, x, reduce="mean")

Tensors with a row for each edge are in the order of `edge_index`, results too. A target without edges gets 0.
"""

import copy
import functools
from collections.abc import Callable
from typing import Concatenate, Literal, ParamSpec

import torch
from torch import Tensor

from graphfit._errors import InputError, whole_number
from graphfit._native import engine

__all__ = [
    "Graph",
    "aggregate",
    "dot_attention",
    "edge_softmax",
    "gat_attention",
    "gather_source",
    "gather_target",
    "gatv2_attention",
    "linear_cross_entropy",
    "sddmm",
    "spmm",
    "sum_messages",
]

_P = ParamSpec("_P")
_Reduce = Literal["sum", "mean", "max", "min"]


class Graph:
    """Edges sorted for the kernels. Make it once and use it in every layer.

    `edge_index` is [2, edges], with the sources above the targets. `num_nodes` is a number, or for a bipartite graph
    the numbers of sources and of targets.
    """

    def __init__(self, edge_index: Tensor, num_nodes: int | tuple[int, int]) -> None:
        counts = num_nodes if isinstance(num_nodes, tuple | list) else (num_nodes, num_nodes)
        self.num_sources, self.num_targets = (whole_number("num_nodes", count, least=0) for count in counts)
        self._sorted, self._order = engine.sort_edges(edge_index, self.num_sources, self.num_targets)
        self.num_edges: int = edge_index.size(1)

    @classmethod
    def _of_sorted(cls, edges: engine.Graph) -> "Graph":
        graph = cls.__new__(cls)
        graph._sorted, graph._order = edges, None
        graph.num_sources, graph.num_targets = edges.num_sources(), edges.num_targets()
        graph.num_edges = edges.num_edges()
        return graph

    def __repr__(self) -> str:
        return f"Graph({self.num_sources} sources, {self.num_targets} targets, {self.num_edges} edges)"

    def _of_sources(self, name: str, x: Tensor) -> Tensor:
        """The engine counts the targets among the sources."""
        _check_rows(name, x, self.num_sources, "source")
        missing = self.num_targets - self.num_sources
        return torch.cat([x, x.new_zeros(missing, *x.shape[1:])]) if missing > 0 else x

    def _of_edges(self, name: str, x: Tensor) -> Tensor:
        _check_rows(name, x, self.num_edges, "edge")
        return x if self._order is None else x.index_select(0, self._order)

    def _of_any_edges(self, name: str, x: Tensor | None) -> Tensor | None:
        return None if x is None else self._of_edges(name, x)

    def _with_sorted(self, edge: Tensor) -> "tuple[Graph, Tensor]":
        """The edges and their tensor in the kernels' order, so that features move while they are narrow."""
        graph = copy.copy(self)
        graph._order = None
        return graph, self._of_edges("edge_attr", edge)

    def _ends(self) -> tuple[Tensor, Tensor]:
        """The source and the target of each edge."""
        targets = torch.repeat_interleave(self._sorted.offsets().diff(), output_size=self.num_edges)
        return self._in_given_order(self._sorted.sources()), self._in_given_order(targets)

    def _in_given_order(self, x: Tensor) -> Tensor:
        return x if self._order is None else torch.zeros_like(x).index_add_(0, self._order, x)


def _check_rows(name: str, x: Tensor, count: int, noun: str) -> None:
    if x.dim() == 0 or x.size(0) != count:
        raise InputError(f"{name} needs a row for each of the {count} {noun}s, but its shape is {list(x.shape)}.")


def _on_a_graph(op: Callable[Concatenate[Graph, _P], Tensor]) -> Callable[Concatenate[Graph, _P], Tensor]:
    @functools.wraps(op)
    def checked(graph: Graph, /, *args: _P.args, **kwargs: _P.kwargs) -> Tensor:
        if not isinstance(graph, Graph):
            raise InputError(f"{op.__name__} takes ops.Graph(edge_index, num_nodes), but got a {type(graph).__name__}.")
        return op(graph, *args, **kwargs)

    return checked


def _seed_for(dropout: float) -> int:
    return int(torch.randint(2**62, (), device="cpu")) if dropout > 0 else 0


@_on_a_graph
def spmm(graph: Graph, x: Tensor, reduce: _Reduce = "sum", edge_weight: Tensor | None = None) -> Tensor:
    """y_i = reduce over the edges j > i of edge_weight * x_j: [sources, ...] to [targets, ...].

    `edge_weight` is for sum and mean: [edges], or [edges, heads] for x [sources, heads, ...]. Under max and min the
    whole gradient goes to the first of equal values.
    """
    weight = graph._of_any_edges("edge_weight", edge_weight)
    return engine.spmm(graph._sorted, graph._of_sources("x", x), reduce, weight)


@_on_a_graph
def gather_source(graph: Graph, x: Tensor) -> Tensor:
    """Each edge's source row: [sources, ...] to [edges, ...]."""
    return graph._in_given_order(engine.gather_source(graph._sorted, graph._of_sources("x", x)))


@_on_a_graph
def gather_target(graph: Graph, x: Tensor) -> Tensor:
    """Each edge's target row: [targets, ...] to [edges, ...]. In a layer, x may have the other sources' rows too."""
    return graph._in_given_order(engine.gather_target(graph._sorted, x))


@_on_a_graph
def aggregate(graph: Graph, messages: Tensor, reduce: _Reduce = "sum") -> Tensor:
    """Reduces the messages of each target: [edges, ...] to [targets, ...]."""
    return engine.aggregate(graph._sorted, graph._of_edges("messages", messages), reduce)


@_on_a_graph
def sum_messages(
    graph: Graph, x: Tensor, edge: Tensor, combine: Literal["add", "multiply", "relu_add"] = "add"
) -> Tensor:
    """y_i = sum over the edges j > i of combine(x_j, edge): [sources, width] and [edges, width] to [targets, width]."""
    return engine.sum_messages(graph._sorted, graph._of_sources("x", x), graph._of_edges("edge", edge), combine)


@_on_a_graph
def sddmm(graph: Graph, target: Tensor, source: Tensor) -> Tensor:
    """<target_i, source_j> for each edge j > i: [nodes, width] to [edges], [nodes, heads, width] to [edges, heads]."""
    return graph._in_given_order(engine.sddmm(graph._sorted, target, graph._of_sources("source", source)))


@_on_a_graph
def edge_softmax(graph: Graph, scores: Tensor) -> Tensor:
    """Softmax over the edges of each target: [edges, ...]."""
    return graph._in_given_order(engine.edge_softmax(graph._sorted, graph._of_edges("scores", scores)))


@_on_a_graph
def gat_attention(
    graph: Graph,
    target: Tensor,
    source: Tensor,
    value: Tensor,
    *,
    edge: Tensor | None = None,
    negative_slope: float = 0.2,
    dropout: float = 0.0,
) -> Tensor:
    """GAT: the score is LeakyReLU(target_i + source_j + edge), each [rows, heads].

    `value` is [sources, heads, channels], and the result [targets, heads, channels].
    """
    source, value = graph._of_sources("source", source), graph._of_sources("value", value)
    edge = graph._of_any_edges("edge", edge)
    return engine.gat_attention(graph._sorted, target, source, value, edge, negative_slope, dropout, _seed_for(dropout))


@_on_a_graph
def gatv2_attention(
    graph: Graph,
    target: Tensor,
    source: Tensor,
    attention: Tensor,
    *,
    edge: Tensor | None = None,
    negative_slope: float = 0.2,
    dropout: float = 0.0,
) -> Tensor:
    """GATv2: the score is <attention, LeakyReLU(target_i + source_j + edge)>, each [rows, heads, channels].

    `attention` is [heads, channels]. The values are `source`.
    """
    source, edge = graph._of_sources("source", source), graph._of_any_edges("edge", edge)
    seed = _seed_for(dropout)
    return engine.gatv2_attention(graph._sorted, target, source, attention, edge, negative_slope, dropout, seed)


@_on_a_graph
def dot_attention(
    graph: Graph, query: Tensor, key: Tensor, value: Tensor, *, edge: Tensor | None = None, dropout: float = 0.0
) -> Tensor:
    """The score is <query_i, key_j + edge> / sqrt(channels), the value value_j + edge; each [rows, heads, channels]."""
    key, value = graph._of_sources("key", key), graph._of_sources("value", value)
    edge = graph._of_any_edges("edge", edge)
    return engine.dot_attention(graph._sorted, query, key, value, edge, 0.0, dropout, _seed_for(dropout))


def linear_cross_entropy(x: Tensor, weight: Tensor, bias: Tensor | None, targets: Tensor) -> Tensor:
    """Each row's cross entropy of the logits x W^T + b, with no tensor of rows x classes.

    `x` is [rows, width], `weight` [classes, width], and `targets` int64 [rows].
    """
    return engine.linear_cross_entropy(x, weight, bias, targets)
