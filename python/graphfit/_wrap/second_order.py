"""A second derivative for a fused kernel that has only a first."""

from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor

Op = Callable[..., Tensor]


def with_second_derivative(fused: Op, plainly: Op, *tensors: Tensor | None) -> Tensor:
    """`fused(*tensors)`. Only a backward with `create_graph` goes through `plainly`, which computes the same."""
    if not torch.is_grad_enabled() or not _needing_gradients(tensors):
        return fused(*tensors)
    return _Fused.apply(fused, plainly, *tensors)


def _aliases(tensors: Iterable[Tensor | None]) -> list[Tensor | None]:
    """At the tensors themselves, the gradient of one would include that of another which derives from it."""
    return [own if own is None else own.view_as(own) for own in tensors]


def _needing_gradients(tensors: Iterable[Tensor | None]) -> list[Tensor]:
    return [own for own in tensors if own is not None and own.requires_grad]


class _Fused(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(ctx: Any, fused: Op, plainly: Op, *tensors: Tensor | None) -> Tensor:
        with torch.enable_grad():
            # Gradient edges, unlike tensors, keep nothing alive after backward.
            inputs = _aliases(tensors)
            out = fused(*inputs)
            ctx.out, *ctx.inputs = map(torch.autograd.graph.get_gradient_edge, [out, *_needing_gradients(inputs)])
        ctx.plainly = plainly
        ctx.save_for_backward(*tensors)
        return out.detach()

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        if torch.is_grad_enabled():
            inputs = _aliases(ctx.saved_tensors)
            found = torch.autograd.grad(ctx.plainly(*inputs), _needing_gradients(inputs), gradient, create_graph=True)
        else:
            keeps_graph = torch._C._autograd._get_current_graph_task_keep_graph()
            found = torch.autograd.grad([ctx.out], ctx.inputs, [gradient], retain_graph=keeps_graph)
        remaining = iter(found)
        return tuple(next(remaining) if is_needed else None for is_needed in ctx.needs_input_grad)
