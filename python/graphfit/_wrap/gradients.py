"""Parameter gradients from many backward passes, unseen by the user's hooks until they are handed over as one."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

import torch
from torch import Tensor


@contextmanager
def hooks_suspended(parameters: Sequence[Tensor]) -> Iterator[None]:
    suspended = [(hooks, dict(hooks)) for hooks in (own._backward_hooks for own in parameters) if hooks]
    for hooks, _ in suspended:
        hooks.clear()
    try:
        yield
    finally:
        for hooks, earlier in suspended:
            hooks.update(earlier)


def collect_gradients(
    outputs: Sequence[Tensor],
    gradients: Sequence[Tensor],
    inputs: Sequence[Tensor],
    parameters: Sequence[Tensor],
    receive: Callable[[int, Tensor], None],
) -> list[Tensor | None]:
    """Returns the gradients of `inputs`. Each parameter's goes to `receive` once it is ready, and is then freed."""

    def divert(index: int, gradient: Tensor | None) -> Tensor | None:
        if gradient is None:
            return None
        receive(index, gradient)
        return gradient if gradient.is_sparse else gradient.new_zeros(()).expand_as(gradient)

    wanted = [own for own in inputs if own.requires_grad]
    live = {index: own for index, own in enumerate(parameters) if own.requires_grad}  # one may be frozen by now
    if not outputs or not (wanted or live):
        return [None] * len(inputs)
    with hooks_suspended(parameters):
        handles = [parameter.register_hook(partial(divert, index)) for index, parameter in live.items()]
        try:
            found = iter(torch.autograd.grad(outputs, [*wanted, *live.values()], gradients, allow_unused=True))
        finally:
            for handle in handles:
                handle.remove()
    return [next(found) if own.requires_grad else None for own in inputs]


class GradientSums:
    def __init__(self, count: int) -> None:
        self.sums: list[Tensor | None] = [None] * count

    def add(self, index: int, gradient: Tensor) -> None:
        total = self.sums[index]
        if total is None:
            self.sums[index] = gradient.clone()  # it may be another tensor's gradient too
        elif total.is_sparse:
            self.sums[index] = gradient + total
        else:
            total.add_(gradient)
