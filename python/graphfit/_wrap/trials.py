"""Runs a little of a work whole and in two parts, with no randomness and no lasting effect, to compare the two."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.parameter import is_lazy
from torch.overrides import TorchFunctionMode

from graphfit._wrap.norms import norms_by_own_moments
from graphfit._wrap.outputs import relative_error
from graphfit._wrap.split import Split, Work, inputs_of
from graphfit._wrap.state import is_copied, is_unshaped, leaving_no_trace, trainable

_DROPOUTS = (F.dropout, F.dropout1d, F.dropout2d, F.dropout3d, F.alpha_dropout, F.feature_alpha_dropout)


class _SkipDropout(TorchFunctionMode):  # type: ignore[misc]
    def __torch_function__(
        self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Mapping[str, Any] | None = None
    ) -> Any:
        return args[0] if func in _DROPOUTS else func(*args, **(kwargs or {}))


def _silence(root: nn.Module, *, by_eval_mode: bool) -> None:
    for module in root.modules():
        for name, value in vars(module).items():
            if isinstance(value, float) and "drop" in name.lower():  # recurrent and attention layers have their own
                vars(module)[name] = 0.0
        if by_eval_mode and not isinstance(module, nn.modules.batchnorm._NormBase):
            module.training = False


@dataclass
class Trial:
    outputs: list[list[Tensor]] = field(default_factory=list)  # by part
    buffers: dict[str, Tensor] = field(default_factory=dict)  # as they ended
    kept: list[dict[str, Tensor]] = field(default_factory=list)  # by part, the tensors among the modules' attributes
    sources: list[list[Tensor]] = field(default_factory=list)  # by part, the leaves of its graph besides parameters
    has_norms: bool = False
    drew_random: bool = False

    def stashed(self) -> list[str]:
        """Attributes in which a module leaves something of its last batch."""
        first, *others = self.kept
        return [
            name
            for name, value in first.items()
            if any(name in own and own[name] is not value and relative_error(own[name], value) > 0 for own in others)
        ]

    def has_foreign_source(self) -> bool:
        """Whether a gradient is owed to a tensor that is neither a parameter nor an input, and so outlives its part."""
        return len(self.sources) > 1 and any(own is other for own in self.sources[0] for other in self.sources[1])


def run_trial(work: Work, parts: list[Any], *, by_eval_mode: bool = False) -> Trial:
    trial = Trial()
    if any(map(is_unshaped, work.module.modules())):  # from the user's generator, and not from a part's
        with leaving_no_trace(work.module, work.device), norms_by_own_moments():
            work.run(parts[0], inputs_of(work, parts[0]))

    def inspect(_: Any, outputs: list[Tensor]) -> None:
        known = set(map(id, trainable(work.module)))
        trial.sources.append([leaf for leaf in _leaves_under(outputs) if id(leaf) not in known])
        trial.kept.append(
            {
                f"{prefix}.{name}".lstrip("."): value if value.grad_fn is None else value.detach()
                for prefix, module in work.module.named_modules()
                for name, value in vars(module).items()
                if isinstance(value, Tensor)
            }
        )

    with leaving_no_trace(work.module, work.device), _SkipDropout():
        _silence(work.module, by_eval_mode=by_eval_mode)
        before = {name: buffer.detach().clone() for name, buffer in _small_buffers(work.module)}
        split = Split(work, parts)
        split.inspect = inspect
        trial.outputs = split.run_parts()
        trial.buffers = {
            name: buffer.detach().clone()
            for name, buffer in _small_buffers(work.module)
            if name not in before or not torch.equal(buffer, before[name])
        }
    trial.has_norms, trial.drew_random = bool(split.replay.norms.known), split.replay.drew_random
    return trial


def _small_buffers(module: nn.Module) -> list[tuple[str, Tensor]]:
    return [(name, own) for name, own in module.named_buffers() if not is_lazy(own) and is_copied(own)]


def _leaves_under(outputs: list[Tensor]) -> list[Tensor]:
    waiting = [output.grad_fn for output in outputs]
    seen = set()
    while waiting:
        if (node := waiting.pop()) is not None and node not in seen:
            seen.add(node)
            waiting += [before for before, _ in node.next_functions]
    return [node.variable for node in seen if hasattr(node, "variable")]


def tolerance_of(work: Work) -> float:
    """Far above what another order of the same sums changes, and far below what mixing rows does."""
    dtypes = {own.dtype for own in work.module.parameters() if own.is_floating_point()} or {torch.float32}
    if torch.is_autocast_enabled(work.device.type) or dtypes & {torch.float16, torch.bfloat16}:
        return 5e-2
    if dtypes == {torch.float64}:
        return 1e-6  # much code has a float32 step or constant in it
    return 1e-2 if work.device.type == "cuda" else 1e-3  # TF32 has ten bits
