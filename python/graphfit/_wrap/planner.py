"""Chooses the packs of a call from what probes have measured."""

import warnings
from collections import OrderedDict
from collections.abc import Hashable
from dataclasses import dataclass, field

import torch
from torch import Tensor

from graphfit._errors import DoesNotFit, InputError
from graphfit._native import engine
from graphfit._wrap.call import Call, Pack
from graphfit._wrap.options import Options
from graphfit._wrap.probes import Probe, measure
from graphfit._wrap.ranges import CPU_RANGE_EDGES, GPU_RANGE_EDGES
from graphfit._wrap.self_check import why_parts_fail
from graphfit._wrap.split import is_out_of_memory

_SAFETY = 0.97  # of the room, for a pack whose bytes are predicted and not measured


@dataclass
class _Fitted:
    """An example that has been run alone."""

    size: engine.PackSize
    range_edges: int | None
    peak: int

    def covers(self, size: engine.PackSize) -> bool:
        return size.nodes <= self.size.nodes and size.edges <= self.size.edges and size.targets <= self.size.targets


@dataclass
class Costs:
    """What is known of one kind of call."""

    model: engine.CostModel | None = None
    gradient_bytes: int = 0
    why_whole: str = ""
    fitted: list[_Fitted] = field(default_factory=list)


class Experience:
    """What a wrapped model has learned from its calls."""

    def __init__(self) -> None:
        self.is_second_order = False  # the user differentiates its gradients
        self.changes_arguments = False  # in place
        self._costs: OrderedDict[Hashable, Costs] = OrderedDict()

    def costs_of(self, call: Call) -> Costs:
        key = call.signature(with_shapes=True), self.is_second_order
        costs = self._costs.setdefault(key, Costs())
        self._costs.move_to_end(key)
        if len(self._costs) > 1024:  # each length of padded text is a kind of its own
            self._costs.popitem(last=False)
        return costs


class Planner:
    def __init__(self, call: Call, options: Options, experience: Experience, budget: engine.CallBudget) -> None:
        self.call, self.options, self.experience, self.budget = call, options, experience, budget
        self._ruled_out: set[tuple[int, int, int, int | None]] = set()
        self._adopt_layout()

    def _adopt_layout(self) -> None:
        layout, options = self.call.layout, self.options
        self.packer = engine.CallPacker(
            layout.counts(), layout.noun, options.max_nodes, options.max_edges, options.max_rows
        )
        self.whole = self.packer.size(torch.arange(layout.count, device="cpu"))
        if options.max_nodes is not None and not layout.nodes and options.max_rows is None:
            warnings.warn("max_nodes caps nothing, since this call has no graph. max_rows caps rows.", stacklevel=2)
        if not layout.why_whole:
            try:
                return self.packer.check_caps()
            except DoesNotFit:
                if not layout.is_inferred:
                    raise
                return self.keep_whole("one component of its graph is too large for the caps")
        counts = {"max_nodes": self.whole.nodes, "max_rows": 1 if layout.is_inferred else layout.examples.total}
        if not self.call.rerouting.layers:  # which would run in ranges
            counts["max_edges"] = self.whole.edges
        for name, count in counts.items():
            if (cap := getattr(options, name)) is not None and count > cap:
                raise DoesNotFit(
                    f"{self.name_of(None)} exceeds {name} ({cap}). It cannot be split, since {layout.why_whole}.\n"
                    f"Raise {name} to {count}, or leave it out and let the budget decide."
                )

    def keep_whole(self, reason: str) -> None:
        self.costs.why_whole = reason
        self.call.layout = self.call.layout.as_whole(reason)
        self._adopt_layout()

    @property
    def costs(self) -> Costs:
        return self.experience.costs_of(self.call)

    def size_of(self, pack: Pack) -> engine.PackSize:
        return self.whole if pack.examples is None else self.packer.size(pack.examples)

    def range_choices(self, size: engine.PackSize) -> list[int | None]:
        """From the quickest to the leanest."""
        if not self.call.rerouting.layers:
            return [None]
        most = self.options.max_edges or 1 << 62
        first = min(CPU_RANGE_EDGES if self.call.device.type == "cpu" else GPU_RANGE_EDGES, most)
        ranged: list[int | None] = [first >> shift for shift in range(0, 12, 3) if shift == 0 or first >> shift >= 256]
        return ranged if size.edges > most else [None, *ranged]

    def by_caps(self) -> list[Pack]:
        groups = self.packer.pack(None, 0)
        return [Pack(None, self.range_choices(self.whole)[0])] if len(groups) == 1 else list(map(Pack, groups))

    def by_costs(self, allotment: engine.Allotment, *, must_split: bool = False) -> list[Pack]:
        if self.call.layout.count > 1:
            self.learn(allotment)
        model = self.costs.model
        if model is None:
            return [self._alone(None, allotment, 0)]
        # Unsplit, the arguments are not copied.
        saved = 0 if self.call.moves else model.input(self.whole)
        whole_fits = model.peak(self.whole) - saved + self.costs.gradient_bytes <= _SAFETY * allotment.room()
        if whole_fits and not must_split and len(self.packer.pack(None, 0)) == 1:
            return [Pack()]
        fixed = self.fixed_bytes(in_backward=must_split)
        room = int(_SAFETY * (allotment.room() - fixed))
        return [
            Pack(group)
            if len(group) > 1 or model.peak(self.packer.size(group)) <= room
            else self._alone(group, allotment, fixed)
            for group in self.packer.pack(model, room)
        ]

    def fixed_bytes(self, *, in_backward: bool = False) -> int:
        """What a split call holds beside its running pack: its outputs, and every gradient."""
        model = self.costs.model
        outputs = 0 if in_backward or model is None else 2 * model.after_stage(self.whole)[0]
        of_inputs = [own.nbytes for own in self.call.tensors if own.requires_grad and own.device == self.call.device]
        return outputs + self.costs.gradient_bytes + (sum(of_inputs) if self.call.records_graph else 0)

    def probe(self, pack: Pack) -> Probe | None:
        """None if it does not fit."""
        experience, found = self.experience, None
        try:
            copies = experience.changes_arguments
            found = measure(self.call, pack, self.budget, is_second_order=experience.is_second_order, copies=copies)
        except Exception as error:
            if not is_out_of_memory(error):
                raise
        if self.call.has_changed_arguments:
            raise changed_in_place()
        return found

    def learn(self, allotment: engine.Allotment, most_bytes: int | None = None) -> None:
        """Measures single examples, and groups that double until they are a good part of a pack."""
        costs = self.costs
        if costs.why_whole:
            return self.keep_whole(costs.why_whole)
        if costs.model is not None:
            return
        probes: list[tuple[engine.PackSize, Probe]] = []
        failure = ""
        singles = [torch.tensor([example], device="cpu") for example in self.packer.singles()]
        for group in singles + self.packer.groups():
            try:
                probe = self.probe(Pack(group))
            except Exception as error:
                if self.call.has_changed_arguments:
                    raise
                failure = why_parts_fail(self.call, error)
                if len(group) > 1:
                    return self.keep_whole(failure)
                continue  # many a model fails on one row alone, and may never meet it
            if probe is not None:
                probes.append((self.packer.size(group), probe))
            if len(group) > 1 and (
                probe is None or 3 * probe.peak > (most_bytes or allotment.room()) - probe.gradients
            ):
                break
        if not probes and failure:
            return self.keep_whole(failure)
        if not probes:
            smallest = self._alone(singles[0], allotment, 0)  # raises, unless ranges make it fit
            if (probe := self.probe(smallest)) is None:
                raise self.refusal(smallest.examples, allotment, 0, None)
            # With no measure of anything larger, every example is tried alone.
            probe.phase_peaks = (2 * allotment.room(),)
            probes.append((self.size_of(smallest), probe))
        phases = max(len(probe.phase_peaks) for _, probe in probes)
        costs.gradient_bytes = max(probe.gradients for _, probe in probes)
        costs.model = engine.CostModel(
            [
                engine.Measurement(size, probe.inputs, [*probe.phase_peaks, *[0] * phases][:phases], [probe.outputs])
                for size, probe in probes
            ]
        )

    def _alone(self, examples: Tensor | None, allotment: engine.Allotment, fixed: int) -> Pack:
        """An example that is not expected to fit is tried before it is refused, in ranges too."""
        size, room, costs = self.size_of(Pack(examples)), allotment.room() - fixed, self.costs
        if examples is None:  # measured under the cap itself, it needs no margin
            room = allotment.bytes() - allotment.added()
        choices = [own for own in self.range_choices(size) if _key(size, own) not in self._ruled_out]
        for range_edges in choices:
            if any(own.range_edges == range_edges and own.covers(size) and own.peak <= room for own in costs.fitted):
                return Pack(examples, range_edges)
        least = None
        for range_edges in choices:
            if (probe := self.probe(Pack(examples, range_edges))) is None:
                continue
            if probe.peak <= room:
                costs.fitted.append(_Fitted(size, range_edges, probe.peak))
                return Pack(examples, range_edges)
            least = min(probe.peak, least or probe.peak)
        raise self.refusal(examples, allotment, fixed, least)

    def failed(self, pack: Pack, allotment: engine.Allotment) -> None:
        """From now on, a pack like this one is not expected to fit."""
        size, model = self.size_of(pack), self.costs.model
        if size.graphs == 1:
            self._ruled_out.add(_key(size, pack.range_edges))
        if model is not None:
            model.observe(size, 3 * allotment.bytes() // 2 + model.input(size))

    def name_of(self, examples: Tensor | None) -> str:
        size, layout = self.size_of(Pack(examples)), self.call.layout
        counts = f" ({size.nodes} nodes, {size.edges} edges)" if size.nodes or size.edges else ""
        return ("the call" if examples is None else f"{layout.noun} {int(examples[0])} of this call") + counts

    def refusal(self, examples: Tensor | None, allotment: engine.Allotment, fixed: int, peak: int | None) -> DoesNotFit:
        lines = [f"{self.name_of(examples)} does not fit {describe_budget(allotment, self.budget)}."]
        if examples is None:
            lines.append(f"It cannot be split, since {self.call.layout.why_whole}.")
        if fixed > allotment.bytes() // 10:
            lines.append(f"The call's outputs and gradients take {engine.format_bytes(fixed)}, however it is split.")
        enough = "" if peak is None else f" to {engine.format_bytes_up(allotment.budget_for(peak + fixed))} or more"
        mend = "Free some memory" if allotment.is_all_that_is_free() else f"Raise the budget{enough}"
        return DoesNotFit(
            "\n".join([*lines, f"{mend}; graphfit.plan(model, ...) gives the smallest budget, and says where it goes."])
        )


def _key(size: engine.PackSize, range_edges: int | None) -> tuple[int, int, int, int | None]:
    return size.nodes, size.edges, size.targets, range_edges


def describe_budget(allotment: engine.Allotment, budget: engine.CallBudget) -> str:
    if allotment.is_all_that_is_free():
        return f"the {engine.format_bytes(allotment.bytes())} that are free: {budget.describe_shortage().rstrip('.')}"
    return f"the budget of {engine.format_bytes(allotment.bytes())}"


def changed_in_place() -> InputError:
    return InputError(
        "the call has to be run more than once, but the model has changed one of its arguments in place.\n"
        "Clone that argument at the start of forward."
    )
