"""`plan`: where the memory of a call goes, and the smallest budget for it."""

from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor, nn

from graphfit._errors import DoesNotFit, InputError
from graphfit._native import engine
from graphfit._wrap.call import Pack
from graphfit._wrap.module import bare_of, runner_of
from graphfit._wrap.options import Options
from graphfit._wrap.planner import Planner
from graphfit._wrap.runner import Runner, allotted
from graphfit._wrap.self_check import check_splitting, why_parts_fail
from graphfit._wrap.state import hooked, is_copied

_MOST_PROBED_BYTES = 512 << 20


@dataclass
class ModuleBytes:
    """One module's share of an unsplit forward."""

    name: str
    kind: str
    kept: int = 0
    """What it adds that is still there when it returns: its output, and what it saves for backward."""
    peak: int = 0
    """The most that it adds while it runs."""


@dataclass(repr=False)
class Plan:
    """What a call and its backward need. It prints as a table."""

    modules: list[ModuleBytes]
    whole_bytes: int
    """What the call would add unsplit: measured for one example, and predicted for a batch."""
    min_budget_bytes: int
    largest: str
    """The example that decides the smallest budget."""

    def __repr__(self) -> str:
        most = max((own.peak for own in self.modules), default=0)
        rows = [("module", "type", "keeps", "peak")] + [
            (own.name, own.kind, engine.format_bytes(max(own.kept, 0)), engine.format_bytes(own.peak))
            for own in self.modules
            if 50 * own.peak >= most
        ]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = [f"{a:{widths[0]}}  {b:{widths[1]}}  {c:>{widths[2]}}  {d:>{widths[3]}}" for a, b, c, d in rows]
        if (small := len(self.modules) + 1 - len(rows)) > 0:
            lines.append(f"and {small} more, each under 2% of the largest")
        return "\n".join(
            [
                *lines,
                "",
                f"Unsplit, with its backward: {engine.format_bytes(self.whole_bytes)}",
                f"Smallest budget: {engine.format_bytes_up(self.min_budget_bytes)}, for {self.largest}",
            ]
        )


def plan(model: nn.Module, /, *args: Any, **kwargs: Any) -> Plan:
    """Measures the call `model(*args, **kwargs)` in packs, with its backward. Nothing of the model changes.

    The model may be wrapped or bare. Its mode, `no_grad` and autocast count as they are now.
    """
    given = runner_of(model)
    runner = Runner(bare_of(model), replace(given.options if given else Options(), budget="auto"))
    runner.experience.is_second_order = given is not None and given.experience.is_second_order
    runner.experience.changes_arguments = True
    call = runner.call_of(args, kwargs)
    budget = runner.budget_on(call.device)
    with allotted(budget, call.device) as allotment:
        planner = Planner(call, runner.options, runner.experience, budget)
        room = min(allotment.room(), _MOST_PROBED_BYTES)
        if call.layout.count > 1:
            planner.learn(allotment, room)
        if call.layout.count > 1:
            try:
                check_splitting(call, planner.packer, compares=runner.options.check)
            except InputError as error:
                planner.keep_whole(why_parts_fail(call, error))
        costs = planner.costs
        if costs.model is None:
            candidates: list[Tensor | None] = [None]
            groups, fixed = candidates, 0
        else:
            candidates = [torch.tensor([example], device="cpu") for example in planner.packer.singles()]
            groups, fixed = list(planner.packer.pack(costs.model, room)), planner.fixed_bytes()
        least, largest = max(((_least_bytes(planner, own), own) for own in candidates), key=lambda pair: pair[0])
        modules, peak = _by_module(planner, groups)
        whole = peak if costs.model is None else costs.model.peak(planner.whole) + costs.gradient_bytes
        # A real call also keeps copies of the buffers, and its probes may predict the outputs a little differently.
        copies = sum(own.nbytes for own in call.module.buffers() if is_copied(own))
        needed = least + fixed + fixed // 50 + copies + (128 << 10)
        why = f", which cannot be split, since {call.layout.why_whole}" if largest is None else ""
        return Plan(modules, whole, allotment.budget_for(needed), planner.name_of(largest) + why)


def _least_bytes(planner: Planner, examples: Tensor | None) -> int:
    choices = planner.range_choices(planner.size_of(Pack(examples)))
    probes = [planner.probe(Pack(examples, own)) for own in {choices[0], choices[-1]}]
    if not any(probes):
        raise _beyond_the_device(planner, examples)
    return min(probe.peak for probe in probes if probe)


def _beyond_the_device(planner: Planner, examples: Tensor | None) -> DoesNotFit:
    return DoesNotFit(
        f"{planner.name_of(examples)} needs more than all the free memory, so no budget will do: "
        f"{planner.budget.describe_shortage()}\nFree some, narrow the model, or sample parts of the example."
    )


def _by_module(planner: Planner, groups: list[Tensor | None]) -> tuple[list[ModuleBytes], int]:
    """Summed over the packs; and the highest peak of one."""
    modules: dict[str, ModuleBytes] = {}
    highest = 0
    for group in groups:
        for range_edges in planner.range_choices(planner.size_of(Pack(group))):
            if (measured := _pack_by_module(planner, Pack(group, range_edges))) is not None:
                break
        else:
            raise _beyond_the_device(planner, group)
        highest = max(highest, measured[1])
        for own in measured[0]:
            total = modules.setdefault(own.name, ModuleBytes(own.name, own.kind))
            total.kept += own.kept
            total.peak += own.peak
    return list(modules.values()), highest


def _pack_by_module(planner: Planner, pack: Pack) -> tuple[list[ModuleBytes], int] | None:
    modules: dict[str, ModuleBytes] = {}
    running: list[tuple[ModuleBytes, engine.Meter]] = []

    def enter(name: str, module: nn.Module, _: Any) -> None:
        running.append((modules.setdefault(name, ModuleBytes(name, type(module).__name__)), planner.budget.meter()))

    def leave(*_: Any) -> None:
        own, meter = running.pop()
        own.peak = max(own.peak, own.kept + meter.peak())
        own.kept += meter.added()

    with hooked(planner.call.module, enter, leave):
        probe = planner.probe(pack)
    return None if probe is None else (list(modules.values()), probe.peak)
