"""Batch norm over a whole step that runs in parts.

Forward, each norm takes a pass in which the parts run up to it and add their moments. Backward, from the last norm to
the first, each takes a pass that adds up sum(dy) and sum(dy * x_hat), which are all that dx needs of the other rows:

    dx = weight / std * (dy - mean(dy) - x_hat * mean(dy * x_hat))
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.overrides import TorchFunctionMode

from graphfit._errors import InputError


class Reached(BaseException):
    """Ends a part at a norm whose moments are not known yet. A model's `except Exception` lets it pass."""


class NormCall(NamedTuple):
    """The arguments of `torch.nn.functional.batch_norm`."""

    input: Tensor
    running_mean: Tensor | None
    running_var: Tensor | None
    weight: Tensor | None = None
    bias: Tensor | None = None
    training: bool = False
    momentum: float = 0.1
    eps: float = 1e-5

    @property
    def dtype(self) -> torch.dtype:
        """Of the statistics: under autocast, wider than the input's."""
        return next(own.dtype for own in (self.weight, self.running_mean, self.input) if own is not None)


def is_checkpointing() -> bool:
    """Whether `torch.utils.checkpoint` will run this code again, out of our sight, and expect the same tensors."""
    hooks = torch._C._autograd._top_saved_tensors_default_hooks(True)
    return hooks is not None and getattr(hooks[0], "__module__", "") == "torch.utils.checkpoint"


class Norm:
    """One call of batch norm in a model's forward."""

    def __init__(self, call: NormCall) -> None:
        self.running = call.running_mean, call.running_var
        self.momentum = call.momentum
        self.count = 0
        self.mean = torch.zeros(call.input.size(1), dtype=torch.float64, device=call.input.device)
        self.squares = torch.zeros_like(self.mean)  # of the deviations from the mean
        self.needs_sums = call.input.requires_grad
        self.sums: Tensor | None = None  # [2, channels] of dy * x_hat and of dy

    def is_for(self, call: NormCall) -> bool:
        return call.running_mean is self.running[0] and call.input.size(1) == len(self.mean)

    def add_moments(self, x: Tensor) -> None:
        """By Chan's formula, which does not cancel."""
        count = x.numel() // x.size(1)
        if count == 0:
            return
        x = x.detach().to(torch.promote_types(x.dtype, torch.float32))
        mean, variance = torch.batch_norm_update_stats(x, None, None, 0.0)
        shift, total = mean - self.mean, self.count + count
        self.squares += variance.double() * count + shift.square() * (self.count * count / total)
        self.mean += shift * (count / total)
        self.count = total

    def moments(self, dtype: torch.dtype) -> tuple[Tensor, Tensor]:
        return self.mean.to(dtype), (self.squares / max(self.count, 1)).to(dtype)

    def update_running_statistics(self) -> None:
        for running, new in zip(self.running, (self.mean, self.squares / max(self.count - 1, 1)), strict=True):
            if running is not None and self.count > 1:
                running.data.lerp_(new.to(running.dtype), self.momentum)


def _with_fixed_moments(norm: Norm, call: NormCall) -> Tensor:
    mean, variance = norm.moments(call.dtype)
    return F.batch_norm(call.input, mean, variance, call.weight, call.bias, training=False, eps=call.eps)


class _Normalize(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor | None, _: Any, norm: Norm, call: NormCall, parts: int) -> Tensor:
        ctx.save_for_backward(x, weight)
        ctx.norm, ctx.eps, ctx.parts, ctx.dtype = norm, call.eps, parts, call.dtype
        return _with_fixed_moments(norm, call)

    @staticmethod
    def backward(ctx: Any, dy: Tensor) -> tuple[Tensor | None, ...]:
        x, weight = ctx.saved_tensors
        norm: Norm = ctx.norm
        if norm.sums is None or torch.is_grad_enabled():
            raise InputError(
                "a derivative that is taken inside the model, or with create_graph, passes through batch norm in "
                "training mode, which ties each example's derivative to all the others.\n"
                "Use layer norm, or put the norms in eval mode, or raise the budget until the call fits whole."
            )
        inverse_std = (norm.moments(torch.float64)[1] + ctx.eps).rsqrt()
        scale = inverse_std if weight is None else inverse_std * weight
        slope = -scale * inverse_std * norm.sums[0] / max(norm.count, 1)
        offset = -scale * norm.sums[1] / max(norm.count, 1) - slope * norm.mean
        dtype = torch.promote_types(x.dtype, torch.float32)
        offset, slope, scale = (own.to(dtype).view(-1, *[1] * (x.dim() - 2)) for own in (offset, slope, scale))
        dx = torch.addcmul(offset, x, slope).addcmul_(dy, scale).to(x.dtype)
        # The sums are the step's gradients of the weight and the bias, so each part hands on an equal share.
        shares = (norm.sums / ctx.parts).to(ctx.dtype)
        return dx, *(shares[i] if ctx.needs_input_grad[1 + i] else None for i in range(2)), None, None, None


def _normalize(norm: Norm, call: NormCall, parts: int) -> Tensor:
    if not norm.needs_sums:
        return _with_fixed_moments(norm, call)
    return _Normalize.apply(call.input, call.weight, call.bias, norm, call, parts)


class _CatchNorms(TorchFunctionMode):  # type: ignore[misc]
    def __init__(self, handle: Callable[[NormCall], Tensor]) -> None:
        super().__init__()
        self.handle = handle

    def __torch_function__(
        self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Mapping[str, Any] | None = None
    ) -> Any:
        kwargs = kwargs or {}
        if func is F.batch_norm or (func is torch.batch_norm and not kwargs):
            call = NormCall(
                *(args if func is F.batch_norm else (args[0], *args[3:5], *args[1:3], *args[5:8])), **kwargs
            )
            if call.training and is_checkpointing():
                raise InputError(
                    "batch norm runs under torch.utils.checkpoint, which would compute it again from one pack alone.\n"
                    "Take the checkpoint out: packs save the memory that it saved."
                )
            if call.training:
                return self.handle(call)
        return func(*args, **kwargs)


def norms_by_own_moments() -> TorchFunctionMode:
    """For measuring: it takes the memory that a part of a step takes, and changes no running statistics."""

    def handle(call: NormCall) -> Tensor:
        norm = Norm(call)
        norm.add_moments(call.input)
        norm.sums = norm.mean.new_zeros(2, len(norm.mean))
        return _normalize(norm, call, 1)

    return _CatchNorms(handle)


class StepNorms:
    """The norms of one step, in the order of their calls."""

    def __init__(self) -> None:
        self.known: list[Norm] = []
        self._next: Norm | None = None
        self.taps: list[Tensor] = []

    def catching(self, parts: int, tapped: Norm | None = None) -> TorchFunctionMode:
        """For one run of a part. `taps` then holds two leaves whose gradients are the part's sums for `tapped`."""
        known = iter(self.known)

        def handle(call: NormCall) -> Tensor:
            norm = next(known, None)
            is_known = norm is not None
            if norm is None:
                norm = self._next = self._next or Norm(call)
            if not norm.is_for(call):
                raise self.disagreement()
            if not is_known:
                norm.add_moments(call.input)
                raise Reached
            if norm is not tapped:
                return _normalize(norm, call, parts)
            weight = torch.ones_like(norm.mean, dtype=call.dtype) if call.weight is None else call.weight.detach()
            bias = torch.zeros_like(weight) if call.bias is None else call.bias.detach()
            self.taps = [weight.requires_grad_(), bias.requires_grad_()]
            return _with_fixed_moments(norm, call._replace(input=call.input.detach(), weight=weight, bias=bias))

        return _CatchNorms(handle)

    def end_pass(self) -> bool:
        """Whether it met a new norm."""
        if self._next is None:
            return False
        self.known.append(self._next)
        self._next = None
        return True

    @staticmethod
    def disagreement() -> InputError:
        return InputError(
            "the packs of this call do not pass through the same batch norms, so the model chooses its path by the "
            "data.\nCall every norm for every batch, even on no rows, or raise the budget until the call fits whole."
        )
