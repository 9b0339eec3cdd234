"""A differentiable function that runs in parts, with one part's graph in memory at a time.

Forward runs each part, drops its graph and joins the outputs. Backward runs each part again, exactly as before, from
its rows of the incoming gradient.
"""

import itertools
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import torch
from torch import Tensor, nn

from graphfit._native import engine
from graphfit._wrap.gradients import GradientSums, collect_gradients, hooks_suspended
from graphfit._wrap.norms import Norm, Reached, StepNorms
from graphfit._wrap.state import Autocast, ModuleState, PythonGenerators, TorchGenerators, leaving_no_trace, trainable

T = TypeVar("T")
Gradients = Sequence[Tensor | None]


def is_out_of_memory(error: Exception) -> bool:
    return isinstance(error, torch.OutOfMemoryError | MemoryError) or (
        isinstance(error, RuntimeError) and engine.says_out_of_memory(str(error))
    )


class Rows(NamedTuple):
    """Where a part's tensor lies in the whole one. In its place, None means that each part has or adds to all of it."""

    dim: int
    places: Tensor
    total: int


def _take(whole: Tensor, rows: Rows | None) -> Tensor:
    return whole if rows is None else whole.index_select(rows.dim, rows.places.to(whole.device))


def _add(whole: Tensor | None, own: Tensor, rows: Rows | None) -> Tensor:
    if rows is None:
        return own.clone() if whole is None else whole.add_(own)
    if whole is None:
        whole = own.new_zeros(*own.shape[: rows.dim], rows.total, *own.shape[rows.dim + 1 :])
    return whole.index_add_(rows.dim, rows.places.to(own.device), own)


class Work(ABC):
    """What runs in parts. A part is whatever the work takes it to be."""

    module: nn.Module
    device: torch.device
    inputs: list[Tensor]
    may_have_norms = True  # catching them keeps PyTorch's transformers off their fast path

    @abstractmethod
    def input_rows(self, part: Any) -> list[Rows | None]: ...

    @abstractmethod
    def run(self, part: Any, inputs: list[Tensor]) -> list[Tensor]: ...

    @abstractmethod
    def output_rows(self, part: Any) -> list[Rows | None]: ...

    def in_backward(self, held_bytes: int, *, is_second_order: bool) -> AbstractContextManager[Any]:
        return nullcontext()

    def after_failure(self, part: Any, *, may_divide: bool, may_spill: bool) -> list[Any] | None:
        """An allocation has failed in backward. Returns smaller parts, or None to spill; or raises."""
        raise torch.OutOfMemoryError("out of memory in the backward of a range of nodes")


def inputs_of(work: Work, part: Any) -> list[Tensor]:
    """As new leaves."""
    pairs = zip(work.inputs, work.input_rows(part), strict=True)
    return [_take(whole.detach(), rows).requires_grad_(whole.requires_grad) for whole, rows in pairs]


@contextmanager
def spilling() -> Iterator[None]:
    """What is saved for backward waits in temporary files."""
    numbers = itertools.count()

    def put_away(tensor: Tensor) -> Tensor | Path:
        if tensor.layout != torch.strided or tensor.nbytes < 1 << 16:
            return tensor.detach()
        path = Path(folder, str(next(numbers)))
        torch.save(tensor.detach(), path)
        return path

    def fetch(saved: Tensor | Path) -> Tensor:
        return torch.load(saved, weights_only=True) if isinstance(saved, Path) else saved

    with tempfile.TemporaryDirectory() as folder, torch.autograd.graph.saved_tensors_hooks(put_away, fetch):
        yield


class _Replay:
    """All that makes a part run the same each time."""

    def __init__(self, work: Work) -> None:
        self.modules = list(work.module.modules())
        self.state, self.python = ModuleState(self.modules), PythonGenerators()
        self.autocast = Autocast(work.device)
        self.norms = StepNorms()
        self.generators = TorchGenerators(work.device)
        # A part's random numbers cannot follow on from the last part's, since that may have stopped at a norm.
        self.before = self.generators.states()
        self.seed = int(torch.randint(2**62, (), device="cpu"))
        self.after = self.generators.states()
        self.drew_random = False
        self.spills = False


class Split:
    def __init__(self, work: Work, parts: list[Any], replay: _Replay | None = None) -> None:
        self.work, self.parts = work, parts
        self.replay = replay or _Replay(work)
        self.running: Any = None  # the part
        self.inspect: Callable[[Any, list[Tensor]], None] | None = None  # sees outputs that still have their graph
        self._differentiable: set[int] = set()

    def _run(self, index: int, tapped: Norm | None = None) -> tuple[list[Tensor], list[Tensor]]:
        """A part's inputs, as leaves, and its outputs."""
        replay, part = self.replay, self.parts[index]
        self.running = part
        replay.state.restore()
        replay.python.restore()
        replay.generators.seed(replay.seed + index)
        seeded = replay.generators.states()
        inputs = inputs_of(self.work, part)
        norms = replay.norms.catching(len(self.parts), tapped) if self.work.may_have_norms else nullcontext()
        with replay.autocast.again(), norms:
            outputs = self.work.run(part, inputs)
        replay.drew_random = replay.drew_random or replay.generators.have_left(seeded)
        return inputs, outputs

    def _spilling(self) -> AbstractContextManager[Any]:
        return spilling() if self.replay.spills else nullcontext()

    def _detached_outputs(self, index: int) -> list[Tensor]:
        with self._spilling():
            outputs = self._run(index)[1]
        if self.inspect:
            self.inspect(self.parts[index], outputs)
        self._differentiable.update(k for k, output in enumerate(outputs) if output.requires_grad)
        return [output.detach() for output in outputs]

    def run_parts(self) -> list[list[Tensor]]:
        """Each part's outputs. The module ends as after one call on the whole."""
        replay = self.replay
        try:
            while True:
                results: list[list[Tensor]] = []
                for index in range(len(self.parts)):
                    try:
                        results.append(self._detached_outputs(index))
                    except Reached:
                        continue
                    if index == 0:
                        ended = ModuleState(replay.modules).without_graphs(), PythonGenerators()
                if not replay.norms.end_pass():
                    break
                if results:
                    raise replay.norms.disagreement()
        finally:
            replay.state.restore()
            replay.generators.restore(replay.after if replay.drew_random else replay.before)
        self.running = None
        for state in ended:
            state.restore()
        for norm in replay.norms.known:
            norm.update_running_statistics()
        return results

    def joined(self, results: list[list[Tensor]]) -> list[Tensor]:
        joined: list[Any] = [None] * len(results[0])
        for part, outputs in zip(self.parts, results, strict=True):
            joined = list(map(_add, joined, outputs, self.work.output_rows(part)))
            outputs.clear()
        self.parameters = trainable(self.work.module)
        return joined

    def attached(self, joined: list[Tensor]) -> list[Tensor]:
        if not self._differentiable or not torch.is_grad_enabled():
            return joined
        return list(_Attach.apply(self, joined, *self.work.inputs, *self.parameters))

    def forward(self) -> list[Tensor]:
        results = self.run_parts()
        if any(norm.count == 1 for norm in self.replay.norms.known):
            raise ValueError("Expected more than 1 value per channel when training")  # as PyTorch's own
        return self.attached(self.joined(results))

    def _persisting(self, attempt: Callable[[], T], gradients: Gradients, *, is_second_order: bool = False) -> T:
        """Runs parts again after the forward, until no allocation fails."""
        held = 2 * sum(own.nbytes for own in gradients if own is not None)  # the outputs are still there too
        with ExitStack() as stack:
            stack.enter_context(self.work.in_backward(held, is_second_order=is_second_order))
            stack.enter_context(leaving_no_trace(self.work.module, self.work.device))
            stack.enter_context(torch.enable_grad())
            while True:
                try:
                    return attempt()
                except Exception as error:
                    if not is_out_of_memory(error):
                        raise
                # Other parts would draw other random numbers than those that the outputs came from.
                may_divide, may_spill = not self.replay.drew_random, not self.replay.spills
                smaller = self.work.after_failure(self.running, may_divide=may_divide, may_spill=may_spill)
                if smaller is None:
                    self.replay.spills = True
                else:
                    self.parts = smaller

    def _pairs(self, index: int, outputs: list[Tensor], gradients: Gradients) -> tuple[list[Tensor], list[Tensor]]:
        """The outputs of a part that have a gradient, and their rows of it."""
        rows = self.work.output_rows(self.parts[index])
        used = [(k, own) for k, own in enumerate(gradients) if own is not None and outputs[k].requires_grad]
        if (
            not used
            and any(norm.needs_sums for norm in self.replay.norms.known)
            and any(own is not None for own in gradients)
        ):
            raise self.replay.norms.disagreement()  # its rows still owe their share of each norm's gradient
        return [outputs[k] for k, _ in used], [_take(own.detach(), rows[k]) for k, own in used]

    def _norm_sums(self, index: int, norm: Norm, gradients: Gradients) -> Tensor | float:
        with self._spilling():
            outputs, own = self._pairs(index, self._run(index, norm)[1], gradients)
            if not outputs:
                return 0.0
            return torch.stack(torch.autograd.grad(outputs, self.replay.norms.taps, own, materialize_grads=True))

    def _add_gradients(
        self, index: int, gradients: Gradients, of_inputs: GradientSums, of_weights: GradientSums
    ) -> None:
        part = self.parts[index]
        with self._spilling():
            inputs, outputs = self._run(index)
            outputs, own = self._pairs(index, outputs, gradients)
            found = collect_gradients(outputs, own, inputs, self.parameters, of_weights.add)
        for whole, gradient, rows in zip(self.work.inputs, found, self.work.input_rows(part), strict=True):
            if gradient is not None:
                first = next(k for k, other in enumerate(self.work.inputs) if other is whole)  # as x_i and x_j are
                of_inputs.sums[first] = _add(of_inputs.sums[first], gradient, rows)

    def backward(self, gradients: Gradients) -> Gradients:
        """For the inputs, and then for the parameters."""

        def attempt() -> Gradients:
            indices = range(len(self.parts))
            for norm in reversed(self.replay.norms.known):
                if norm.needs_sums:
                    zeros = norm.mean.new_zeros(2, len(norm.mean))
                    norm.sums = sum((self._norm_sums(index, norm, gradients) for index in indices), zeros)
            of_inputs, of_weights = GradientSums(len(self.work.inputs)), GradientSums(len(self.parameters))
            for index in indices:
                self._add_gradients(index, gradients, of_inputs, of_weights)
            return [*of_inputs.sums, *of_weights.sums]

        return self._persisting(attempt, gradients)

    def differentiable_backward(self, gradients: Gradients) -> Gradients:
        """The backward of a function in parts is another such function, so it has derivatives of any order."""
        wanted = [_is_wanted(own) for own in (*self.work.inputs, *self.parameters)]
        derivative = Split(_Derivative(self, gradients, wanted), self.parts, self.replay)

        def attempt() -> list[Tensor]:
            results = [derivative._detached_outputs(index) for index in range(len(derivative.parts))]
            return derivative.attached(derivative.joined(results))

        found = iter(derivative._persisting(attempt, gradients, is_second_order=True))
        return [next(found) if is_wanted else None for is_wanted in wanted]


def _is_wanted(tensor: Tensor) -> bool:
    """Whether the running backward needs its gradient: forces, for one, need none of the parameters'."""
    if not tensor.requires_grad:
        return False
    try:
        return bool(torch._C._will_engine_execute_node(torch.autograd.graph.get_gradient_edge(tensor).node))
    except RuntimeError:  # its answer for a leaf that `autograd.grad` returns
        return True


class _Derivative(Work):
    """From a work's inputs and the gradients of its outputs, to the gradients of its inputs and parameters."""

    def __init__(self, split: Split, gradients: Gradients, wanted: list[bool]) -> None:
        self._work, self._parameters, self._wanted = split.work, split.parameters, wanted
        self._autocast = split.replay.autocast
        self._given = [k for k, gradient in enumerate(gradients) if gradient is not None]
        self.module, self.device = split.work.module, split.work.device
        self.may_have_norms = split.work.may_have_norms
        self.inputs = [*split.work.inputs, *(gradient for gradient in gradients if gradient is not None)]

    def input_rows(self, part: Any) -> list[Rows | None]:
        of_outputs = self._work.output_rows(part)
        return [*self._work.input_rows(part), *(of_outputs[k] for k in self._given)]

    def run(self, part: Any, inputs: list[Tensor]) -> list[Tensor]:
        count = len(self._work.inputs)
        outputs = self._work.run(part, inputs[:count])
        used = [
            (outputs[k], own) for k, own in zip(self._given, inputs[count:], strict=True) if outputs[k].requires_grad
        ]
        wanted = list(itertools.compress([*inputs[:count], *self._parameters], self._wanted))
        if not used or not wanted:
            return [torch.zeros_like(own) for own in wanted]
        outputs, gradients = map(list, zip(*used, strict=True))
        with hooks_suspended(self._parameters), self._autocast.again(enabled=False):
            return list(torch.autograd.grad(outputs, wanted, gradients, create_graph=True, materialize_grads=True))

    def output_rows(self, part: Any) -> list[Rows | None]:
        return list(itertools.compress([*self._work.input_rows(part), *[None] * len(self._parameters)], self._wanted))

    def in_backward(self, held_bytes: int, *, is_second_order: bool) -> AbstractContextManager[Any]:
        return self._work.in_backward(held_bytes, is_second_order=True)

    def after_failure(self, part: Any, *, may_divide: bool, may_spill: bool) -> list[Any] | None:
        return self._work.after_failure(part, may_divide=may_divide, may_spill=may_spill)


class _Attach(torch.autograd.Function):  # type: ignore[misc]
    """Makes the joined outputs one node of the user's graph, which gives each parameter one gradient."""

    @staticmethod
    def forward(ctx: Any, split: Split, outputs: list[Tensor], *tensors: Tensor) -> tuple[Tensor, ...]:
        ctx.split = split
        # A table with `max_norm` rescales rows in each call, which leaves those that earlier calls read as they are.
        rescaled = [own.weight for own in split.replay.modules if isinstance(own, nn.Embedding) and own.max_norm]
        ctx.save_for_backward(*(own for own in tensors if not any(own is table for table in rescaled)))
        ctx.set_materialize_grads(False)
        ctx.mark_non_differentiable(*(own for k, own in enumerate(outputs) if k not in split._differentiable))
        return tuple(outputs)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor | None) -> tuple[Tensor | None, ...]:
        _ = ctx.saved_tensors  # raises if one has changed, or after a backward without retain_graph
        split: Split = ctx.split
        if not torch._C._autograd._get_current_graph_task_keep_graph():
            ctx.split = None  # a loss that the user keeps must not keep the batch
        if torch.is_grad_enabled():
            return None, None, *split.differentiable_backward(gradients)
        return None, None, *split.backward(gradients)
