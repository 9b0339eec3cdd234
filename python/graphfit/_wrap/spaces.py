"""Which rows belong to which example, and the rows of a pack. All indices here are int64 on the CPU."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor


def offsets_of(counts: Tensor) -> Tensor:
    return torch.cat([counts.new_zeros(1, *counts.shape[1:]), counts.cumsum(0)])


@dataclass(eq=False)
class Space:
    """Rows of one kind, such as the nodes of a type. Example i has `order[offsets[i] : offsets[i + 1]]`."""

    name: str
    offsets: Tensor
    order: Tensor | None = None  # where the rows are not grouped by example already

    @staticmethod
    def of_owners(name: str, owners: Tensor, examples: int) -> "Space":
        is_grouped = bool((owners[1:] >= owners[:-1]).all())
        offsets = offsets_of(torch.bincount(owners, minlength=examples))
        return Space(name, offsets, None if is_grouped else owners.argsort(stable=True))

    @cached_property
    def total(self) -> int:
        return int(self.offsets[-1])

    @cached_property
    def counts(self) -> Tensor:
        return self.offsets.diff()

    @cached_property
    def places(self) -> Tensor:
        """The inverse of `order`."""
        assert self.order is not None
        return self.order.argsort()


class Cut:
    """Some examples in rising order, numbered from 0 again, with their rows grouped by example."""

    def __init__(self, examples: Tensor) -> None:
        self.examples = examples
        self._owners: dict[Space, Tensor] = {}
        self._rows: dict[Space, Tensor] = {}

    def count(self, space: Space) -> int:
        return int(space.counts[self.examples].sum())

    def owners(self, space: Space) -> Tensor:
        """The example of each of its rows."""
        if space not in self._owners:
            self._owners[space] = torch.repeat_interleave(space.counts[self.examples])
        return self._owners[space]

    def _shifts(self, space: Space) -> Tensor:
        """For each example, its first place in the call less its first row here."""
        return space.offsets[self.examples] - offsets_of(space.counts[self.examples])[:-1]

    def rows(self, space: Space) -> Tensor:
        """Where its rows are in the call."""
        if space not in self._rows:
            places = self._shifts(space).index_select(0, self.owners(space))
            places += torch.arange(len(places), device="cpu")
            self._rows[space] = places if space.order is None else space.order[places]
        return self._rows[space]

    def renumber(self, indices: Tensor, dim: int, space: Space, target: Space) -> None:
        """Turns numbers of the call's rows of `target` into this cut's. Along `dim`, `indices` has rows of `space`."""
        if target.order is not None:
            indices.copy_(target.places.to(indices.device)[indices])
        shifts = self._shifts(target).index_select(0, self.owners(space)).to(indices)
        indices.movedim(dim, -1).sub_(shifts)

    def cumulative(self, sums: Tensor, examples: int) -> Tensor:
        """The same for running sums over the call's examples, with or without the total at their end."""
        has_total = len(sums) > examples
        steps = sums.diff(dim=0) if has_total else sums.diff(dim=0, append=sums[-1:])
        own = offsets_of(steps[self.examples.to(sums.device)])
        return own if has_total else own[:-1]
