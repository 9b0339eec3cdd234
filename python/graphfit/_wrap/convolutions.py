"""The message passing of PyG's own convolutions on graphfit's kernels.

Each function takes what the layer passes to `propagate` and, for attention, to `edge_updater` before that. It returns
what `propagate` would, or None where the layer's options would make that differ. The rest of the layer is PyG's.
"""

import math
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from graphfit import ops
from graphfit._errors import InputError
from graphfit._wrap.second_order import with_second_derivative

GraphOf = Callable[[int, int], ops.Graph]  # from the numbers of sources and of targets
Kernel = Callable[..., Tensor | None]


def _pair(x: Any) -> tuple[Tensor, Tensor | None]:
    return (x, x) if isinstance(x, Tensor) else (x[0], x[1])


def _sum_or_mean(conv: Any) -> str | None:
    return {"SumAggregation": "sum", "MeanAggregation": "mean"}.get(type(conv.aggr_module).__name__)


def _graph_between(graph_of: GraphOf, sources: Tensor, targets: Tensor | None) -> ops.Graph:
    return graph_of(len(sources), len(sources if targets is None else targets))


def _in_one_type(op: Callable[..., Tensor], *tensors: Tensor | None) -> Tensor:
    """The kernels compute in float32 or float64; the result has the type that PyG's would."""
    dtype = reduce(torch.promote_types, (own.dtype for own in tensors if own is not None))
    wide = torch.promote_types(dtype, torch.float32)
    return op(*(own if own is None else own.to(wide) for own in tensors)).to(dtype)


def _weighted_sum(conv: Any, graph_of: GraphOf, *, x: Any, edge_weight: Tensor | None = None) -> Tensor | None:
    """GCN, SAGE and GIN. Under max and min, PyG shares the gradient among equal values, and the kernel does not."""
    sources, targets = _pair(x)
    how: Any = _sum_or_mean(conv)
    if how is None or sources.dim() != 2 or not sources.is_floating_point():
        return None
    graph = _graph_between(graph_of, sources, targets)
    weight = None if edge_weight is None else edge_weight.view(-1)
    return _in_one_type(lambda x, weight: ops.spmm(graph, x, how, weight), sources, weight)


def _gine(conv: Any, graph_of: GraphOf, *, x: Any, edge_attr: Tensor | None) -> Tensor | None:
    sources, targets = _pair(x)
    if _sum_or_mean(conv) != "sum" or sources.dim() != 2 or edge_attr is None or edge_attr.dim() != 2:
        return None
    if not sources.is_floating_point() or (conv.lin is None and edge_attr.size(1) != sources.size(1)):
        return None
    graph, edge_attr = _graph_between(graph_of, sources, targets)._with_sorted(edge_attr)

    def plainly(x: Tensor, edge: Tensor) -> Tensor:
        return ops.aggregate(graph, (x[graph._ends()[0]] + edge).relu())

    fused = partial(ops.sum_messages, graph, combine="relu_add")
    edge = edge_attr if conv.lin is None else conv.lin(edge_attr)
    return _in_one_type(partial(with_second_derivative, fused, plainly), sources, edge)


def _attend(
    conv: Any, graph: ops.Graph, op: Callable[..., Tensor], by_edge: Callable[..., tuple[Tensor, Tensor]], *tensors: Any
) -> Tensor:
    """`tensors` are the three of `op`, and the edges' or None. `by_edge` makes scores and values of them."""
    dropout = float(conv.dropout) if conv.training else 0.0

    def fused(*own: Any) -> Tensor:
        return op(graph, *own[:3], edge=own[3], dropout=dropout)

    def plainly(*own: Any) -> Tensor:
        if dropout > 0:
            raise InputError(
                f"{type(conv).__name__} with dropout has no second derivative on graphfit's kernels.\n"
                "Wrap the model with kernels=False."
            )
        sources, targets = graph._ends()
        scores, values = by_edge(sources, targets, *own[:3], 0 if own[3] is None else own[3])
        weights = (scores - ops.aggregate(graph, scores.detach(), "max")[targets]).exp()
        return ops.aggregate(graph, values * (weights / ops.aggregate(graph, weights)[targets]).unsqueeze(-1))

    out = _in_one_type(partial(with_second_derivative, fused, plainly), *tensors)
    # The kernel keeps its result for backward. Where the layer returns a view of it, the user may change that in place.
    is_added_to = getattr(conv, "bias", None) is not None or getattr(conv, "root_weight", False) or not conv.concat
    return out if is_added_to else out.clone()


def _as_columns(edge_attr: Tensor) -> Tensor:
    return edge_attr.view(-1, 1) if edge_attr.dim() == 1 else edge_attr


def _gat(conv: Any, graph_of: GraphOf, *, x: Any, alpha: Any, edge_attr: Tensor | None) -> Tensor | None:
    (values, targets), (of_sources, of_targets) = _pair(x), _pair(alpha)
    if _sum_or_mean(conv) != "sum" or of_targets is None:
        return None
    graph, edge = _graph_between(graph_of, values, targets), None
    if edge_attr is not None and conv.lin_edge is not None:
        graph, edge_attr = graph._with_sorted(_as_columns(edge_attr))
        # <attention, W e> is <W^T attention, e>, which needs no tensor of edges x channels.
        basis = torch.eye(edge_attr.size(1), dtype=edge_attr.dtype, device=edge_attr.device)
        edge = edge_attr @ (conv.lin_edge(basis).view(-1, conv.heads, conv.out_channels) * conv.att_edge).sum(-1)

    def by_edge(
        j: Tensor, i: Tensor, target: Tensor, source: Tensor, value: Tensor, edge: Any
    ) -> tuple[Tensor, Tensor]:
        return F.leaky_relu(target[i] + source[j] + edge, conv.negative_slope), value[j]

    op = partial(ops.gat_attention, negative_slope=conv.negative_slope)
    return _attend(conv, graph, op, by_edge, of_targets, of_sources, values, edge)


def _with_projected_edges(conv: Any, graph: ops.Graph, edge_attr: Tensor | None) -> tuple[ops.Graph, Tensor | None]:
    if edge_attr is None:
        return graph, None
    graph, edge_attr = graph._with_sorted(edge_attr)
    return graph, conv.lin_edge(edge_attr).view(-1, conv.heads, conv.out_channels)


def _gatv2(conv: Any, graph_of: GraphOf, *, x: Any, edge_attr: Tensor | None) -> Tensor | None:
    sources, targets = _pair(x)
    if _sum_or_mean(conv) != "sum" or targets is None or (edge_attr is not None and conv.lin_edge is None):
        return None
    graph = _graph_between(graph_of, sources, targets)
    graph, edge = _with_projected_edges(conv, graph, None if edge_attr is None else _as_columns(edge_attr))

    def by_edge(j: Tensor, i: Tensor, target: Tensor, source: Tensor, att: Tensor, edge: Any) -> tuple[Tensor, Tensor]:
        return (F.leaky_relu(target[i] + source[j] + edge, conv.negative_slope) * att).sum(-1), source[j]

    op = partial(ops.gatv2_attention, negative_slope=conv.negative_slope)
    return _attend(conv, graph, op, by_edge, targets, sources, conv.att[0], edge)


def _transformer(
    conv: Any, graph_of: GraphOf, *, query: Tensor, key: Tensor, value: Tensor, edge_attr: Tensor | None
) -> Tensor | None:
    if _sum_or_mean(conv) != "sum" or (edge_attr is None) != (conv.lin_edge is None):
        return None
    graph, edge = _with_projected_edges(conv, _graph_between(graph_of, key, query), edge_attr)

    def by_edge(j: Tensor, i: Tensor, query: Tensor, key: Tensor, value: Tensor, edge: Any) -> tuple[Tensor, Tensor]:
        return (query[i] * (key[j] + edge)).sum(-1) / math.sqrt(conv.out_channels), value[j] + edge

    return _attend(conv, graph, ops.dot_attention, by_edge, query, key, value, edge)


_KERNELS: dict[str, Kernel] = {
    "GCNConv": _weighted_sum,
    "SAGEConv": _weighted_sum,
    "GINConv": _weighted_sum,
    "GINEConv": _gine,
    "GATConv": _gat,
    "GATv2Conv": _gatv2,
    "TransformerConv": _transformer,
}
# Where `return_attention_weights` stands among the arguments of forward. It needs the weights that kernels never store.
WEIGHTS_ARGUMENT: dict[Kernel | None, int] = {_gat: 4, _gatv2: 3, _transformer: 3}


def kernel_of(conv: Any) -> Kernel | None:
    """For one of PyG's layers, or a subclass that leaves its work alone."""
    own = type(conv)
    base = next((kind for kind in own.__mro__ if kind.__module__.startswith("torch_geometric.")), own)
    if base.__name__ not in _KERNELS or conv.flow != "source_to_target" or conv.node_dim not in (0, -2):
        return None
    for step in ("forward", "message", "aggregate", "update", "edge_update"):
        if step in vars(conv) or getattr(own, step) is not getattr(base, step):
            return None
    return _KERNELS[base.__name__]
