"""Measures the memory of one pack by running it, forward and backward, with no lasting effect."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass

import torch
from torch import Tensor

from graphfit._native import engine
from graphfit._wrap.call import Call, Pack, PackWork
from graphfit._wrap.gradients import GradientSums, collect_gradients, hooks_suspended
from graphfit._wrap.norms import norms_by_own_moments
from graphfit._wrap.split import inputs_of, is_out_of_memory
from graphfit._wrap.state import leaving_no_trace, trainable
from graphfit._wrap.trees import flatten


@dataclass
class Probe:
    """All in bytes. A part of a step adds its gradients to sums that exist already, so they are not in its peaks."""

    inputs: int = 0
    outputs: int = 0
    gradients: int = 0
    # In forward, and from one parameter's gradient to the next. Within each the peak stays put as packs grow.
    phase_peaks: tuple[int, ...] = ()

    @property
    def peak(self) -> int:
        return max(self.phase_peaks)


def measure(call: Call, pack: Pack, budget: engine.CallBudget, *, is_second_order: bool, copies: bool) -> Probe:
    """With `copies`, the model gets none of the caller's own tensors to change."""
    probe, work, meter = Probe(), PackWork(call), budget.meter()
    is_whole = pack.examples is None

    def end_phase() -> None:
        probe.phase_peaks += (meter.take_peak(),)

    with leaving_no_trace(call.module, call.device), torch.set_grad_enabled(call.records_graph):
        inputs = inputs_of(work, pack)
        values = work.values_of(pack, inputs)
        probe.inputs = meter.added()
        if copies and is_whole:
            values = [own.clone() if any(own is given for given in call.tensors) else own for own in values]
            meter, probe.inputs = budget.meter(), 0
        with call.autocast.again(), nullcontext() if is_whole else norms_by_own_moments():
            outputs = [leaf.value for leaf in flatten(call.run(values, pack))[0] if isinstance(leaf.value, Tensor)]
        probe.outputs = sum(own.nbytes for own in outputs if not any(own is value for value in values))
        end_phase()

        outputs = [own for own in outputs if own.requires_grad] if call.records_graph else []
        parameters = trainable(call.module)
        sums = GradientSums(len(parameters))

        def receive(index: int, gradient: Tensor) -> None:
            probe.gradients += (gradient._values() if gradient.is_sparse else gradient).nbytes
            if is_whole:
                sums.sums[index] = gradient
            end_phase()

        with call.autocast.again(enabled=False), _if_it_has_a_backward():
            if is_second_order and outputs:
                with hooks_suspended(parameters):
                    ones = list(map(torch.ones_like, outputs))
                    first = torch.autograd.grad(
                        outputs, inputs or parameters, ones, create_graph=True, allow_unused=True
                    )
                outputs += [own for own in first if own is not None and own.requires_grad]
            collect_gradients(outputs, list(map(torch.ones_like, outputs)), inputs, parameters, receive)
        end_phase()
    return probe


@contextmanager
def _if_it_has_a_backward() -> Iterator[None]:
    """The user may never ask for one, and some layers have none in eval mode."""
    try:
        yield
    except RuntimeError as error:
        if is_out_of_memory(error):
            raise
