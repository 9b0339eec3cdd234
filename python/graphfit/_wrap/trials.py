"""Runs a little of a work whole and in two parts, with no randomness and no lasting effect, to compare the two."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.parameter import is_lazy
from torch.overrides import TorchFunctionMode

from graphfit._wrap.norms import norms_by_own_moments
from graphfit._wrap.outputs import relative_error
from graphfit._wrap.split import Gradients, Rows, Split, Work, inputs_of
from graphfit._wrap.state import TorchGenerators, is_copied, is_unshaped, leaving_no_trace, trainable

_DROPOUTS = (F.dropout, F.dropout1d, F.dropout2d, F.dropout3d, F.alpha_dropout, F.feature_alpha_dropout)
# What stands in for other noise. It is not 0, so that whatever scales the noise still counts.
_NOISE = {
    **dict.fromkeys((torch.randn, torch.randn_like, Tensor.normal_), 0.3),
    **dict.fromkeys((torch.rand, torch.rand_like, Tensor.uniform_, Tensor.exponential_), 0.9),
    **dict.fromkeys((torch.bernoulli, Tensor.bernoulli, Tensor.bernoulli_), 1),
}


class _NoNoise(TorchFunctionMode):  # type: ignore[misc]
    def __init__(self, device: torch.device) -> None:
        super().__init__()
        self._generators = TorchGenerators(device)

    def __torch_function__(
        self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Mapping[str, Any] | None = None
    ) -> Any:
        if func in _DROPOUTS:
            return args[0]
        if not any(func is own for own in _NOISE):
            return func(*args, **(kwargs or {}))
        states = self._generators.states()
        noise = func(*args, **(kwargs or {}))
        self._generators.restore(states)
        noise.detach().fill_(_NOISE[func])
        return noise


@contextmanager
def _quietly(work: Work) -> Iterator[None]:
    with leaving_no_trace(work.module, work.device):
        for module in work.module.modules():
            for name, value in vars(module).items():
                if isinstance(value, float) and "drop" in name.lower():  # recurrent and attention layers have their own
                    vars(module)[name] = 0.0
        yield


class _Quiet(Work):
    """A work without its noise."""

    def __init__(self, work: Work) -> None:
        self._work, self.module, self.device, self.inputs = work, work.module, work.device, work.inputs

    def input_rows(self, part: Any) -> list[Rows | None]:
        return self._work.input_rows(part)

    def output_rows(self, part: Any) -> list[Rows | None]:
        return self._work.output_rows(part)

    def run(self, part: Any, inputs: list[Tensor]) -> list[Tensor]:
        with _NoNoise(self.device):
            return self._work.run(part, inputs)


@dataclass
class Trial:
    outputs: list[list[Tensor]] = field(default_factory=list)  # by part
    buffers: dict[str, Tensor] = field(default_factory=dict)  # as they ended
    kept: list[dict[str, Tensor]] = field(default_factory=list)  # by part, the tensors among the modules' attributes
    sources: list[list[Tensor]] = field(default_factory=list)  # by part, the leaves of its graph besides parameters
    reuses_a_graph: bool = False  # one that was recorded before the trial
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
        first, *others = self.sources
        return self.reuses_a_graph or any(own is other for own in first for leaves in others for other in leaves)


def run_trial(work: Work, parts: list[Any]) -> Trial:
    trial = Trial()
    if any(map(is_unshaped, work.module.modules())):  # from the user's generator, and not from a part's
        with leaving_no_trace(work.module, work.device), norms_by_own_moments():
            work.run(parts[0], inputs_of(work, parts[0]))

    first_node = torch._C._autograd._get_sequence_nr()

    def inspect(_: Any, outputs: list[Tensor]) -> None:
        known = trainable(work.module)
        nodes = _nodes_under(outputs, {own.grad_fn for own in known})
        leaves = [node.variable for node in nodes if hasattr(node, "variable")]
        trial.sources.append([leaf for leaf in leaves if not any(leaf is own for own in known)])
        trial.reuses_a_graph |= any(node._sequence_nr() < first_node for node in nodes)
        trial.kept.append(dict(_tensors_kept_by(work.module)))

    with _quietly(work):
        before = {name: buffer.detach().clone() for name, buffer in _small_buffers(work.module)}
        split = Split(_Quiet(work), parts)
        split.inspect = inspect
        trial.outputs = split.run_parts()
        trial.buffers = {
            name: buffer.detach().clone()
            for name, buffer in _small_buffers(work.module)
            if name not in before or not torch.equal(buffer, before[name])
        }
    trial.has_norms, trial.drew_random = bool(split.replay.norms.known), split.replay.drew_random
    return trial


def sample_of_gradients(
    work: Work, parts: list[Any], seed_gradients: Callable[[list[Tensor]], Gradients]
) -> list[Tensor]:
    """Some elements and the norm of each gradient. `seed_gradients` gives those of the joined outputs."""
    with _quietly(work):
        split = Split(_Quiet(work), parts)
        gradients = split.backward(seed_gradients(split.joined(split.run_parts())))
    samples = []
    for whole, gradient in zip([*work.inputs, *split.parameters], gradients, strict=True):
        flat = whole.new_zeros(1) if gradient is None or gradient.is_sparse else gradient.reshape(-1)
        samples.append(torch.cat([flat[:: len(flat) // 256 + 1], flat.norm().view(1)]).to("cpu", torch.float64))
    return samples


def _tensors_kept_by(root: nn.Module) -> Iterator[tuple[str, Tensor]]:
    """Of a list, the last."""
    for prefix, module in root.named_modules():
        for name, value in vars(module).items():
            own = value[-1] if isinstance(value, list) and value else value
            if isinstance(own, Tensor):
                yield f"{prefix}.{name}".lstrip("."), own if own.grad_fn is None else own.detach()


def _small_buffers(module: nn.Module) -> list[tuple[str, Tensor]]:
    return [(name, own) for name, own in module.named_buffers() if not is_lazy(own) and is_copied(own)]


def _nodes_under(outputs: list[Tensor], ends: set[Any]) -> set[Any]:
    waiting = [output.grad_fn for output in outputs]
    seen = set()
    while waiting:
        if (node := waiting.pop()) is not None and node not in seen and node not in ends:
            seen.add(node)
            waiting += [before for before, _ in node.next_functions]
    return seen


def tolerance_of(work: Work) -> float:
    """Far above what another order of the same sums changes, and far below what mixing rows does."""
    dtypes = {own.dtype for own in work.module.parameters() if own.is_floating_point()} or {torch.float32}
    if torch.is_autocast_enabled(work.device.type) or dtypes & {torch.float16, torch.bfloat16}:
        return 5e-2
    if dtypes == {torch.float64}:
        return 1e-6  # much code has a float32 step or constant in it
    return 1e-2 if work.device.type == "cuda" else 1e-3  # TF32 has ten bits
