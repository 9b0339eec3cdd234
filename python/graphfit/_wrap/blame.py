"""Finds the module that mixes examples."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from torch import Tensor, nn

from graphfit._wrap.call import Call, Pack, PackWork
from graphfit._wrap.state import hooked
from graphfit._wrap.trees import flatten
from graphfit._wrap.trials import run_trial


def first_to_mix(call: Call, whole: Pack, halves: list[Pack], tolerance: float) -> str:
    """The module that is running when the norms of the tensors that pass between modules first fail to add up."""
    passages: dict[Pack, list[tuple[str, list[float]]]] = {}
    for packs in ([whole], halves):
        run_trial(_Watched(call, passages), packs)
    for (name, together), (_, first), (_, second) in zip(*(passages[own] for own in (whole, *halves)), strict=False):
        for expected, *found in zip(together, first, second, strict=False):
            # A tensor that does not depend on the examples is the same in each part.
            if min(abs(sum(found) - expected), abs(found[0] - expected)) > tolerance * expected:
                return str(name)
    return ""


class _Watched(PackWork):
    """Notes, whenever tensors enter or leave a module, their norms and which module has made them."""

    def __init__(self, call: Call, passages: dict[Pack, list[tuple[str, list[float]]]]) -> None:
        super().__init__(call)
        self._passages = passages

    def run(self, part: Pack, inputs: list[Tensor]) -> list[Tensor]:
        with self._watching(part):
            return super().run(part, inputs)

    @contextmanager
    def _watching(self, pack: Pack) -> Iterator[None]:
        passages = self._passages[pack] = []
        running = [""]

        def note(tree: Any) -> None:
            values = [leaf.value for leaf in flatten(tree)[0]]
            reals = [own.detach().double() for own in values if isinstance(own, Tensor) and own.is_floating_point()]
            passages.append(
                (running[-1], [float(own.abs().pow(p).sum()) for own in reals if own.dim() for p in (1, 2)])
            )

        def enter(name: str, _: nn.Module, args: Any) -> None:
            note(args)
            running.append(name)

        def leave(_: nn.Module, __: Any, output: Any) -> None:
            note(output)
            running.pop()

        with hooked(self.module, enter, leave):
            yield
