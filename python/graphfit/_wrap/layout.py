"""How the arguments of a call divide into examples."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import torch
from torch import Tensor

from graphfit._wrap.spaces import Cut, Space


@dataclass(frozen=True)
class Field:
    """How one leaf is cut. By default it goes whole into every pack."""

    form: Literal["shared", "rows", "list", "count", "cumulative"] = "shared"
    space: Space | None = None
    dim: int = 0
    # For indices, the rows that they point to: one space, or one for each row of a pair of rows.
    targets: tuple[Space, ...] = ()

    def cut(self, value: Any, cut: Cut) -> Any:
        if self.space is None:
            return value
        if self.form == "count":
            return cut.count(self.space)
        if self.form == "list":
            return [value[example] for example in cut.examples.tolist()]
        if self.form == "cumulative":
            return _cut_sums(value, cut, self.space.total)
        own = value.index_select(self.dim, cut.rows(self.space).to(value.device))
        if len(self.targets) == 1:
            cut.renumber(own, self.dim, self.space, self.targets[0])
        else:
            for row, target in enumerate(self.targets):
                cut.renumber(own[row], self.dim - 1, self.space, target)
        return own


def _cut_sums(value: Any, cut: Cut, examples: int) -> Any:
    if isinstance(value, Mapping):
        return {key: _cut_sums(sums, cut, examples) for key, sums in value.items()}
    if isinstance(value, Sequence):
        return [_cut_sums(sums, cut, examples) for sums in value]
    return cut.cumulative(value, examples) if isinstance(value, Tensor) else value


@dataclass
class Layout:
    fields: list[Field]  # one for each leaf
    noun: str  # for an example
    examples: Space
    nodes: list[Space] = field(default_factory=list)
    edges: list[Space] = field(default_factory=list)
    others: list[Space] = field(default_factory=list)
    is_inferred: bool = False  # the examples are components of the graph, and nothing said that they stand alone
    why_whole: str = ""  # completes "It cannot be split, since"

    @property
    def count(self) -> int:
        return 1 if self.why_whole else self.examples.total

    @property
    def spaces(self) -> dict[str, Space]:
        return {space.name: space for space in (self.examples, *self.nodes, *self.edges, *self.others)}

    def as_whole(self, reason: str) -> "Layout":
        return replace(self, why_whole=reason)

    def counts(self) -> Tensor:
        """[examples, 3] Nodes, edges and other rows."""
        none = torch.zeros_like(self.examples.counts)
        columns = [sum((space.counts for space in kind), none) for kind in (self.nodes, self.edges, self.others)]
        if not self.why_whole:
            return torch.stack(columns, dim=1)
        return torch.stack([columns[0], columns[1], columns[2] + 1], dim=1).sum(0, keepdim=True)

    def signature(self, values: list[Any], *, with_shapes: bool) -> tuple[Hashable, ...]:
        """Equal for calls that differ only in their examples."""

        def of(value: Any, own: Field) -> Any:
            if not isinstance(value, Tensor):
                return value if value is None or isinstance(value, bool | str) else type(value)
            space = None if own.space is None else own.space.name
            shape = [size for dim, size in enumerate(value.shape) if space is None or dim != own.dim]
            return value.dtype, value.device, value.requires_grad, space, tuple(shape) if with_shapes else len(shape)

        return bool(self.why_whole), *map(of, values, self.fields)
