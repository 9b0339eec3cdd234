"""Runs the calls of one wrapped model inside its budget.

A call first runs as it is, under the cap. Only once a call has come close to the budget are probes run and packs
planned, so a model that fits pays next to nothing.
"""

import threading
import warnings
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from functools import cache, cached_property
from typing import Any
from weakref import WeakKeyDictionary

import torch
from torch import Tensor, nn

from graphfit._errors import DoesNotFit, InputError
from graphfit._native import engine
from graphfit._wrap.call import Call, Pack, PackWork, argument_names, is_inside_a_call
from graphfit._wrap.options import Options
from graphfit._wrap.outputs import Joiner
from graphfit._wrap.planner import Experience, Planner, changed_in_place, describe_budget
from graphfit._wrap.rerouting import RangeVerdicts, Rerouting
from graphfit._wrap.self_check import WAY_OUT, Verdict, check_splitting, why_parts_fail
from graphfit._wrap.split import Split, is_out_of_memory
from graphfit._wrap.state import ModuleState, TorchGenerators
from graphfit._wrap.step import Step
from graphfit._wrap.trees import flatten


class Runner:
    def __init__(self, module: nn.Module, options: Options) -> None:
        self.module, self.options = module, options
        self.last_step: Step | None = None
        self.experience = Experience()
        self.verdicts: dict[Hashable, Verdict] = {}
        self.is_tight = {True: False, False: False}  # by whether gradients are recorded
        self._lock = threading.Lock()
        self._names = argument_names(module)
        self._range_verdicts: RangeVerdicts = WeakKeyDictionary()
        self._budgets: dict[torch.device, engine.CallBudget] = {}

    def call_of(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Call:
        return Call(Rerouting(self.module, self.options.kernels, self._range_verdicts), self._names, args, kwargs)

    def budget_on(self, device: torch.device) -> engine.CallBudget:
        if device not in self._budgets:
            self._budgets[device] = engine.CallBudget(self.options.budget_size(), device)
            if device.type == "cpu":
                _warn_of_an_idle_gpu()
        return self._budgets[device]

    def __call__(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if is_inside_a_call.get():
            return self.module.forward(*args, **kwargs)
        with self._lock:  # a call changes the model for as long as it runs
            call = self.call_of(args, kwargs)
            execution = _Execution(self, call)
            with allotted(execution.budget, call.device) as execution.allotment:
                result = execution.run()
            self.last_step = execution.step
        return result


@cache
def _warn_of_an_idle_gpu() -> None:
    if torch.cuda.device_count() > 0 and not torch.cuda.is_initialized():
        warnings.warn(
            'the model is on the CPU, and this machine has a GPU that the program does not use. Call model.to("cuda"); '
            "the batches may stay where they are.",
            stacklevel=2,
        )


@contextmanager
def allotted(budget: engine.CallBudget, device: torch.device, earlier_bytes: int = 0) -> Iterator[engine.Allotment]:
    """On a GPU the cap is PyTorch's memory fraction, which the user may have set too."""
    fraction = torch.cuda.get_per_process_memory_fraction(device) if device.type == "cuda" else 1.0
    ceiling = int(fraction * torch.cuda.get_device_properties(device).total_memory) if fraction < 1 else None
    allotment = engine.Allotment(budget, earlier_bytes, ceiling)
    try:
        yield allotment
    finally:
        allotment.lift()
        if fraction < 1:
            torch.cuda.set_per_process_memory_fraction(fraction, device)


class _Execution:
    """One call, from its first attempt to the end of its backward."""

    allotment: engine.Allotment

    def __init__(self, runner: Runner, call: Call) -> None:
        self.runner, self.call, self.step = runner, call, Step()
        self.budget = runner.budget_on(call.device)
        self._running: Pack | None = None
        self._sample: Tensor | None = None  # examples for another self-check
        self._doubts = 0

    @cached_property
    def planner(self) -> Planner:
        return Planner(self.call, self.runner.options, self.runner.experience, self.budget)

    def run(self) -> Any:
        runner, call = self.runner, self.call
        state, generators = ModuleState(call.modules), TorchGenerators(call.device)
        seeds = generators.states()
        while True:
            is_planned, self._running = runner.is_tight[call.records_graph] and not call.runs_only_once, None
            try:
                result = self._attempt(is_planned)
                runner.experience.changes_arguments |= call.has_changed_arguments
                if is_planned or self._leaves_room_for_backward() or call.runs_only_once:
                    return result
                runner.is_tight[call.records_graph] = True
                if call.has_changed_arguments:
                    return result
                del result
            except _Undecided:
                self._running = None
            except Exception as error:
                if not is_out_of_memory(error):
                    raise
                self.step.retries += 1
                if call.runs_only_once or (is_planned and self._running is None):
                    raise self._too_large() from error
                runner.is_tight[call.records_graph] = True
            self._undo(state, generators, seeds)
            if is_planned and self._running is not None:
                self.planner.failed(self._running, self.allotment)

    def _undo(self, state: ModuleState, generators: TorchGenerators, seeds: list[Tensor]) -> None:
        if self.call.has_changed_arguments:
            raise changed_in_place()
        self.call.restore_attributes()
        state.restore()
        if not state.saw_lazy:
            generators.restore(seeds)
        self.allotment.recover()

    def _too_large(self) -> DoesNotFit:
        budget = describe_budget(self.allotment, self.budget)
        if self.call.runs_only_once:
            return DoesNotFit(
                f"the call does not fit {budget}. It cannot be split, since it extends a cache.\n"
                "Raise the budget, or pass fewer examples."
            )
        return DoesNotFit(
            f"the call's outputs and indices alone do not fit {budget}.\n"
            "Raise the budget, return less from the model, or pass fewer examples."
        )

    def _leaves_room_for_backward(self) -> bool:
        if not self.call.records_graph:
            return True
        weights = (own for module in self.call.modules for own in module._parameters.values() if own is not None)
        gradients = sum(own.nbytes for own in weights if own.requires_grad and not nn.parameter.is_lazy(own))
        factor = 8 if self.runner.experience.is_second_order else 3
        return factor * self.step.peak_bytes + 2 * gradients <= self.allotment.bytes()

    def _attempt(self, is_planned: bool) -> Any:
        if is_planned:
            packs = self.planner.by_costs(self.allotment)
        else:
            packs = (
                self.planner.by_caps() if self.runner.options.has_caps and not self.call.runs_only_once else [Pack()]
            )
        verdict = None
        if packs[0].examples is not None and (verdict := self._verdict()) is None:
            return self._attempt(is_planned)
        rerouting = self.call.rerouting
        rerouting.replaced, rerouting.in_ranges = {}, {}
        self.allotment.take_peak()
        result = self._whole(packs[0]) if verdict is None else self._in_packs(packs, verdict)
        self.step.packs, self.step.peak_bytes = len(packs), self.allotment.peak()
        self.step.exact = verdict is None or verdict.is_confirmed
        self.step.replaced, self.step.in_ranges = list(rerouting.replaced), list(rerouting.in_ranges)
        return result

    def _verdict(self) -> Verdict | None:
        """None if the call has turned out to be one example."""
        key, verdicts = self.call.signature(with_shapes=False), self.runner.verdicts
        known = verdicts.get(key)
        sample, self._sample = self._sample, None
        if known is not None and sample is None:
            known.uses += 1
            if not known.is_due:
                return known
        try:
            found = check_splitting(self.call, self.planner.packer, compares=self.runner.options.check, sample=sample)
        except InputError as error:
            if known is None:
                self._keep_whole_if_it_fits(error)
                return None
            known.is_confirmed = False  # it is too late to refuse
            warnings.warn(f"{error}\nCalls are split all the same, with last_step.exact false.", stacklevel=2)
            return known
        verdicts[key] = found.after(known) if known else found
        return verdicts[key]

    def _keep_whole_if_it_fits(self, refusal: InputError) -> None:
        is_inferred = self.call.layout.is_inferred
        try:
            self.planner.keep_whole(why_parts_fail(self.call, refusal))
            self.planner.by_costs(self.allotment)
        except DoesNotFit:
            if is_inferred:  # the user has not said that it is a batch
                raise
            raise refusal from refusal.__cause__

    def _whole(self, pack: Pack) -> Any:
        self._running = pack
        result = self.call.run(None, pack)
        if self.call.records_graph:
            _BackwardWatch(self.runner, self.step, self.budget, self.allotment).attach(result)
        return result

    def _in_packs(self, packs: list[Pack], verdict: Verdict) -> Any:
        joiner = Joiner(verdict.rules, self.call.layout.spaces, self.call.values)
        work = _BudgetedPacks(self, joiner)
        work.may_have_norms = verdict.has_norms or any(map(_is_training_norm, self.call.modules))
        split = Split(work, packs)
        try:
            totals = split.forward()
        finally:
            self._running = split.running
        if joiner.undecided is not None and verdict.is_confirmed:
            self._check_again(work.telling)
        for name in verdict.stashed:
            owner, _, attribute = name.rpartition(".")
            setattr(self.call.module.get_submodule(owner), attribute, None)
        return joiner.result_of(totals)

    def _check_again(self, telling: Pack | None) -> None:
        """Rules that agreed on the self-check's examples do not on these."""
        self._doubts += 1
        if self._doubts > 4:
            raise InputError(
                "the call has to be split, but it is not clear what one value of its result is a sum or a mean over.\n"
                f"Return its terms by example, and reduce them outside the wrapped model, or {WAY_OUT}."
            )
        is_telling = telling is not None and self.planner.size_of(telling).graphs > 1 and self._doubts > 1
        self._sample = telling.examples if is_telling and telling else self.planner.packer.small_sample(5)
        raise _Undecided


class _Undecided(Exception):
    pass


def _is_training_norm(module: nn.Module) -> bool:
    return isinstance(module, nn.modules.batchnorm._BatchNorm) and module.training


class _BudgetedPacks(PackWork):
    """The packs of a real call, whose backward keeps the budget too."""

    def __init__(self, execution: _Execution, joiner: Joiner) -> None:
        super().__init__(execution.call, joiner)
        self._execution, self._joiner = execution, joiner
        self.telling: Pack | None = None  # the first on which the joiner's rules differed

    def run(self, part: Pack, inputs: list[Tensor]) -> list[Tensor]:
        outputs = super().run(part, inputs)
        if self.telling is None and self._joiner.undecided is not None:
            self.telling = part
        return outputs

    @contextmanager
    def in_backward(self, held_bytes: int, *, is_second_order: bool) -> Iterator[None]:
        execution = self._execution
        if self.call.has_changed_arguments:
            raise RuntimeError(
                "an argument of a split call has been modified by an inplace operation, and backward runs the call "
                "again. Pass a clone."
            )
        execution.runner.experience.is_second_order |= is_second_order
        with allotted(execution.budget, self.device, held_bytes) as execution.allotment:
            yield
            execution.step.peak_bytes = max(execution.step.peak_bytes, execution.allotment.peak())

    def after_failure(self, part: Pack | None, *, may_divide: bool, may_spill: bool) -> list[Pack] | None:
        execution, planner = self._execution, self._execution.planner
        execution.step.retries += 1
        execution.runner.is_tight[True] = True
        execution.allotment.recover()
        planner.learn(execution.allotment)
        if part is not None:
            planner.failed(part, execution.allotment)
        if may_divide and part is not None and planner.size_of(part).graphs > 1 and self.call.layout.count > 1:
            packs = planner.by_costs(execution.allotment, must_split=True)
            execution.step.packs = len(packs)
            return packs
        if may_spill:
            return None
        raise DoesNotFit(
            f"the backward of this call does not fit {describe_budget(execution.allotment, execution.budget)}.\n"
            "Run the step again: its packs will be smaller."
        )


class _BackwardWatch:
    """An unsplit call's backward is autograd's own. This notes its peak, and whether it is differentiated again."""

    def __init__(self, runner: Runner, step: Step, budget: engine.CallBudget, allotment: engine.Allotment) -> None:
        self._runner, self._step, self._budget = runner, step, budget
        self._kept, self._allowed = allotment.added(), allotment.bytes()
        self._meter: engine.Meter | None = None

    def attach(self, result: Any) -> None:
        for leaf in flatten(result)[0]:
            if isinstance(leaf.value, Tensor) and leaf.value.grad_fn is not None:
                leaf.value.grad_fn.register_prehook(self._begin)

    def _begin(self, _: Any) -> None:
        if self._meter is None:
            self._meter = self._budget.meter()
            self._runner.experience.is_second_order |= torch.is_grad_enabled()
            torch.autograd.Variable._execution_engine.queue_callback(self._end)

    def _end(self) -> None:
        meter, self._meter = self._meter, None
        if meter is not None:
            self._step.peak_bytes = max(self._step.peak_bytes, self._kept + meter.peak())
            self._kept += meter.added()
        if self._step.peak_bytes > self._allowed:
            self._runner.is_tight[True] = True
