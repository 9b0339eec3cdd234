"""While a wrapped model runs, its PyG layers pass messages on graphfit's kernels or over ranges of nodes.

A layer's `propagate` is shadowed on the instance for that long, so the model itself stays as the user made it.
"""

import sys
from collections.abc import MutableMapping
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from graphfit import ops
from graphfit._wrap.convolutions import WEIGHTS_ARGUMENT, kernel_of
from graphfit._wrap.norms import is_checkpointing
from graphfit._wrap.ranges import CPU_RANGE_EDGES, Messages, RangeVerdict, RangeWork, check_ranges, ends_of
from graphfit._wrap.split import Split
from graphfit._wrap.state import version_of

_HOOKS = [
    f"_{step}_forward{when}_hooks"
    for step in ("propagate", "message", "aggregate", "edge_update")
    for when in ("", "_pre")
]
# On the CPU, PyG spends longer on the page faults of tensors this large than ranges spend on computing twice.
_QUICKER_IN_RANGES = 512 << 20
RangeVerdicts = MutableMapping[nn.Module, dict[tuple[bool, bool], RangeVerdict]]


class Rerouting:
    def __init__(self, root: nn.Module, kernels: bool, verdicts: RangeVerdicts) -> None:
        named = list(root.named_modules())
        self.root, self.modules = root, [module for _, module in named]
        pyg = sys.modules.get("torch_geometric.nn.conv.message_passing")
        self.layers = [
            (name, module, kernel_of(module) if kernels else None)
            for name, module in named
            if pyg is not None
            and isinstance(module, pyg.MessagePassing)
            and not _is_watched(module)
            and "_orig_mod" not in name  # `torch.compile` would trace it again in each call
        ]
        self.uses_kernels, self.verdicts = kernels, verdicts
        # Names, in the order of their first use.
        self.replaced: dict[str, None] = {}
        self.in_ranges: dict[str, None] = {}

    def run(self, args: list[Any], kwargs: dict[str, Any], range_edges: int | None, *, is_split: bool) -> Any:
        graphs = _Graphs()
        shadowed = []
        try:
            for name, conv, kernel in self.layers:
                if self.uses_kernels or range_edges is not None:
                    route = _Route(self, name, conv, kernel, graphs, range_edges, is_split)
                    shadows = {"propagate": route.propagate}
                    if kernel in WEIGHTS_ARGUMENT:
                        shadows |= {"edge_updater": route.edge_updater, "forward": route.forward}
                    shadowed.append(
                        (vars(conv), shadows, {key: vars(conv)[key] for key in shadows.keys() & vars(conv)})
                    )
                    vars(conv).update(shadows)
            return self.root.forward(*args, **kwargs)
        finally:
            for attributes, shadows, earlier in shadowed:
                for key in shadows:
                    attributes.pop(key, None)
                attributes.update(earlier)


def _is_watched(conv: Any) -> bool:
    """By an explainer or by hooks, which expect to see every message."""
    attributes = vars(conv)
    return bool(conv.explain or any(map(attributes.get, _HOOKS)))


class _Known(NamedTuple):
    edge_index: Tensor
    version: int
    graph: ops.Graph

    def is_for(self, edge_index: Tensor, num_sources: int, num_targets: int) -> bool:
        return (
            (self.graph.num_sources, self.graph.num_targets) == (num_sources, num_targets)
            and version_of(self.edge_index) == self.version
            and (self.edge_index is edge_index or torch.equal(self.edge_index, edge_index))
        )


class _Graphs:
    """The sorted edges of one run. Layers that add loops each make the same `edge_index` anew, so contents count."""

    def __init__(self) -> None:
        self._recent: list[_Known] = []

    def of(self, edge_index: Tensor, num_sources: int, num_targets: int) -> ops.Graph:
        for known in self._recent:
            if known.is_for(edge_index, num_sources, num_targets):
                return known.graph
        graph = ops.Graph(edge_index, (num_sources, num_targets))
        self._recent = [_Known(edge_index, version_of(edge_index), graph), *self._recent[:31]]
        return graph


class _Scores(dict[str, Any]):
    """Stands in for attention weights on their way from `edge_updater` to `propagate`: what they would be made of."""


class _Route:
    def __init__(
        self,
        rerouting: Rerouting,
        name: str,
        conv: Any,
        kernel: Any,
        graphs: _Graphs,
        range_edges: int | None,
        is_split: bool,
    ) -> None:
        self._rerouting, self._name, self._conv, self._kernel = rerouting, name, conv, kernel
        self._graphs, self._range_edges, self._is_split = graphs, range_edges, is_split
        self._own_propagate, self._own_edge_updater = conv.propagate, conv.edge_updater
        self._returns_weights = False

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        asked = (*args[WEIGHTS_ARGUMENT[self._kernel] :], kwargs.get("return_attention_weights"))
        self._returns_weights = asked[0] is not None
        return type(self._conv).forward(self._conv, *args, **kwargs)

    def edge_updater(self, edge_index: Any, **given: Any) -> Any:
        return self._own_edge_updater(edge_index, **given) if self._returns_weights else _Scores(given)

    def propagate(self, edge_index: Any, *args: Any, **given: Any) -> Any:
        scores = given["alpha"] if isinstance(given.get("alpha"), _Scores) else None
        is_open = not args and not self._returns_weights and _is_edge_list(edge_index) and _is_plain_autograd()
        if is_open and self._kernel is not None:
            out = self._on_kernel(
                edge_index, given if scores is None else {"x": given["x"], **scores}, given.get("size")
            )
            if out is not None:
                self._rerouting.replaced[self._name] = None
                return out
        if scores is not None:
            given["alpha"] = self._own_edge_updater(edge_index, **scores)
        if is_open and edge_index.size(1) > (self._range_edges or CPU_RANGE_EDGES):
            out = self._in_ranges(edge_index, given)
            if out is not None:
                self._rerouting.in_ranges[self._name] = None
                return out
        return self._own_propagate(edge_index, *args, **given)

    def _on_kernel(self, edge_index: Tensor, given: dict[str, Any], size: Any) -> Tensor | None:
        def graph_of(sources: int, targets: int) -> ops.Graph:
            return self._graphs.of(edge_index, sources, targets if size is None or size[1] is None else size[1])

        return self._kernel(self._conv, graph_of, **{key: value for key, value in given.items() if key != "size"})

    def _in_ranges(self, edge_index: Tensor, given: dict[str, Any]) -> Any:
        conv = self._conv
        messages = Messages.of(conv, edge_index, given.get("size"), given)
        if messages is None:
            return None
        is_unasked = self._range_edges is None
        gathered = messages.gathered_bytes(edge_index.size(1), conv.node_dim)
        if is_unasked and not (edge_index.is_cpu and gathered >= _QUICKER_IN_RANGES):
            return None
        source, target = ends_of(conv)
        pairs = edge_index if source == 0 else edge_index.flip(0)
        work = RangeWork(conv, self._graphs.of(pairs, messages.size[source], messages.size[target]), messages)
        verdicts = self._rerouting.verdicts.setdefault(conv, {})
        mode = conv.training, torch.is_grad_enabled()
        if mode not in verdicts:
            verdicts[mode] = check_ranges(work)
        verdict = verdicts[mode]
        # A norm would need the other packs' edges too; and unasked, its passes are not worth their time.
        if not verdict.is_exact or (verdict.has_norms and (self._is_split or is_unasked)):
            return None
        (out,) = Split(work, work.ranges(self._range_edges or CPU_RANGE_EDGES)).forward()
        names = set(conv.inspector.get_flat_param_names(["update"], exclude=conv.special_args))
        values = conv._collect(names, edge_index, messages.size, given)
        return conv.update(out, **conv.inspector.collect_param_data("update", values))


def _is_edge_list(edge_index: Any) -> bool:
    return (
        type(edge_index) is Tensor
        and edge_index.layout == torch.strided
        and edge_index.dtype in (torch.int32, torch.int64)
        and edge_index.dim() == 2
        and edge_index.size(0) == 2
        and edge_index.size(1) > 0
    )


def _is_plain_autograd() -> bool:
    is_forward_mode = torch.autograd.forward_ad._current_level >= 0
    return not (is_forward_mode or is_checkpointing() or torch._C._are_functorch_transforms_active())
