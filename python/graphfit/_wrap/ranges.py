"""Any layer's `message` and `aggregate` over ranges of target nodes, so that only one range's edge tensors exist."""

from dataclasses import dataclass
from typing import Any, Literal

import torch
from torch import Tensor

from graphfit import ops
from graphfit._wrap.outputs import relative_error
from graphfit._wrap.split import Rows, Work, is_out_of_memory
from graphfit._wrap.trials import run_trial, tolerance_of

CPU_RANGE_EDGES = 1 << 14  # their tensors stay in the cache
GPU_RANGE_EDGES = 1 << 20

_Role = Literal["source", "target", "edge", "shared"]


def ends_of(conv: Any) -> tuple[int, int]:
    """The rows of `edge_index` that hold the sources and the targets."""
    return (0, 1) if conv.flow == "source_to_target" else (1, 0)


@dataclass
class Messages:
    """What a layer's `message` and `aggregate` ask for, of what it has passed to `propagate`."""

    tensors: dict[str, tuple[Tensor, _Role]]
    constants: dict[str, Any]
    size: list[int]

    def gathered_bytes(self, edges: int, node_dim: int) -> int:
        """Of x_i, x_j and their like, for all edges at once."""
        gathered = [own for own, role in self.tensors.values() if role in ("source", "target")]
        return sum(own.nbytes // max(own.size(node_dim), 1) * edges for own in gathered)

    @staticmethod
    def of(conv: Any, edge_index: Tensor, size: Any, given: dict[str, Any]) -> "Messages | None":
        """None where it is not clear which rows are which."""
        sizes = list(conv._check_input(edge_index, size))
        source, target = ends_of(conv)
        tensors: dict[str, tuple[Tensor, _Role]] = {}
        constants = {}
        for name in conv.inspector.get_flat_param_names(["message", "aggregate"], exclude=conv.special_args):
            end = {"_j": source, "_i": target}.get(name[-2:])
            key = name if end is None else name[:-2]
            if key not in given:
                continue
            value = given[key]
            if end is not None:
                sides = (
                    value if isinstance(value, tuple | list) else [value if side == end else None for side in (0, 1)]
                )
                for side, own in enumerate(sides):
                    if isinstance(own, Tensor):
                        conv._set_size(sizes, side, own)
                value = sides[end]
            if not isinstance(value, Tensor):
                constants[name] = value
            elif end is not None:
                tensors[name] = value, "source" if end == source else "target"
            else:
                tensors[name] = value, "edge" if value.shape[:1] == edge_index.shape[1:] else "shared"
        known = [count for count in sizes if count is not None]
        if not known or edge_index.size(1) in known:
            return None
        return Messages(tensors, constants, [known[0] if count is None else count for count in sizes])


class RangeWork(Work):
    """A part is a `range` of targets."""

    def __init__(self, conv: Any, graph: ops.Graph, messages: Messages) -> None:
        self.module = self._conv = conv
        self._graph, self._messages = graph, messages
        self._offsets = graph._sorted.offsets().cpu()
        self.device = graph._sorted.sources().device
        self.inputs = [tensor for tensor, _ in messages.tensors.values()]

    def ranges(self, most_edges: int, start: int = 0, count: int | None = None) -> list[range]:
        """A target with more edges gets a range of its own."""
        found: list[range] = []
        while start < self._graph.num_targets and len(found) != count:
            limit = min(int(self._offsets[start]) + most_edges, self._graph.num_edges)
            found.append(range(start, max(int(torch.searchsorted(self._offsets, limit, right=True)) - 1, start + 1)))
            start = found[-1].stop
        return found

    def _edges(self, part: range) -> dict[_Role, Tensor]:
        offsets = self._graph._sorted.offsets()[part.start : part.stop + 1]
        first, end = int(self._offsets[part.start]), int(self._offsets[part.stop])
        order = self._graph._order
        return {
            "source": self._graph._sorted.sources()[first:end].long(),
            "target": torch.repeat_interleave(offsets.diff().long(), output_size=end - first) + part.start,
            "edge": torch.arange(first, end, device=self.device) if order is None else order[first:end].long(),
        }

    def input_rows(self, part: range) -> list[Rows | None]:
        edges = self._edges(part)
        rows: list[Rows | None] = []
        for tensor, role in self._messages.tensors.values():
            dim = 0 if role in ("edge", "shared") else self._conv.node_dim % tensor.dim()
            rows.append(None if role == "shared" else Rows(dim, edges[role], tensor.size(dim)))
        return rows

    def run(self, part: range, inputs: list[Tensor]) -> list[Tensor]:
        conv, edges, size = self._conv, self._edges(part), self._messages.size
        source, target = ends_of(conv)
        pairs = torch.stack([edges["source"], edges["target"]][:: 1 if source == 0 else -1])
        # `message` sees the nodes under their own numbers, since it may look things up by them.
        values = conv._collect(set(), pairs, size, {}) | self._messages.constants
        values |= zip(self._messages.tensors, inputs, strict=True)
        messages = conv.message(**conv.inspector.collect_param_data("message", values))
        is_standard = type(conv).aggregate.__qualname__ == "MessagePassing.aggregate"
        if is_standard:
            values |= {"index": edges["target"] - part.start, "dim_size": len(part)}
        out = conv.aggregate(messages, **conv.inspector.collect_param_data("aggregate", values))
        self._dim = conv.node_dim % out.dim()
        if not is_standard and out.size(self._dim) != size[target]:
            raise ValueError("aggregate does not return a row for each target")
        return [out if is_standard else out.narrow(self._dim, part.start, len(part)).clone()]

    def output_rows(self, part: range) -> list[Rows | None]:
        return [Rows(self._dim, torch.arange(part.start, part.stop, device=self.device), self._graph.num_targets)]


@dataclass(frozen=True)
class RangeVerdict:
    is_exact: bool
    has_norms: bool = False


def check_ranges(work: RangeWork) -> RangeVerdict:
    """Tries two small ranges apart and together. They start at the middle edge, since hubs tend to come first."""
    # These pad each node's messages to the highest degree that they see, which a trial could miss.
    if any(type(own).__name__ in ("LSTMAggregation", "GRUAggregation") for own in work.module.modules()):
        return RangeVerdict(False)
    edges = work._graph.num_edges
    middle = int(torch.searchsorted(work._offsets, edges // 2, right=True)) - 1
    halves = work.ranges(min(256, edges // 4), middle, count=2)
    if len(halves) < 2:
        halves = work.ranges(min(256, edges // 4), count=2)
    if len(halves) < 2:
        return RangeVerdict(False)
    try:
        whole, apart = run_trial(work, [range(halves[0].start, halves[1].stop)]), run_trial(work, halves)
    except Exception as error:
        if is_out_of_memory(error):
            raise
        return RangeVerdict(False)
    joined = torch.cat([outputs[0] for outputs in apart.outputs], dim=work._dim)
    pairs = [
        (joined, whole.outputs[0][0]),
        *((apart.buffers.get(name, joined), own) for name, own in whole.buffers.items()),
    ]
    is_alike = all(relative_error(found, expected) <= tolerance_of(work) for found, expected in pairs)
    return RangeVerdict(is_alike and not apart.stashed() and not apart.has_foreign_source(), apart.has_norms)
