"""Confirms on a few examples that splitting leaves a call's result alone, and learns how to join it."""

import math
import warnings
from contextlib import suppress
from dataclasses import dataclass, replace

import torch
from torch import Tensor, nn

from graphfit._errors import Error, InputError
from graphfit._native import engine
from graphfit._wrap.blame import first_to_mix
from graphfit._wrap.call import Call, Pack, PackWork
from graphfit._wrap.outputs import LABELS, Joiner, Returned, Rule, cannot_join, error_of, relative_error, rules_by_shape
from graphfit._wrap.spaces import Cut
from graphfit._wrap.split import Gradients, is_out_of_memory
from graphfit._wrap.state import is_copied, version_of
from graphfit._wrap.trees import describe
from graphfit._wrap.trials import Trial, run_trial, sample_of_gradients, tolerance_of

WAY_OUT = "raise the budget until the call fits whole"


@dataclass
class Verdict:
    rules: list[list[Rule]]  # for each value of the result
    is_confirmed: bool
    stashed: list[str]
    has_norms: bool
    uses: int = 1

    def after(self, earlier: "Verdict") -> "Verdict":
        """A rule must have held both times."""
        pairs = zip(self.rules, earlier.rules, strict=True)
        rules = [[rule for rule in own if rule in before] or own for own, before in pairs]
        return replace(self, rules=rules, uses=earlier.uses)

    @property
    def has_means(self) -> bool:
        return self.is_confirmed and any(own[0].kind == "mean" for own in self.rules)

    @property
    def is_due(self) -> bool:
        """What a mean divides by may show only in some batches, so those are checked at calls 2, 4, 8 and so on."""
        return self.has_means and self.uses > 1 and self.uses.bit_count() == 1


def check_splitting(call: Call, packer: engine.CallPacker, *, compares: bool, sample: Tensor | None = None) -> Verdict:
    """Raises `InputError` if the call must not be split."""
    for name, module in call.module.named_modules():
        if isinstance(module, nn.SyncBatchNorm) and module.training and torch.distributed.is_initialized():
            raise _refusal(f"{_title(call, name)} waits for the other ranks in every pack", "Use plain batch norm")
    try:
        try:
            sample = packer.small_sample(5) if sample is None else sample
            verdict = _Check(call, sample.tensor_split(2), compares).verdict()
            if verdict.has_means and len(sample) > 2:  # one division may weigh its halves rightly by chance
                verdict = _Check(call, (sample[0::2], sample[1::2]), compares).verdict().after(verdict)
            return verdict
        except Exception as error:
            if not is_out_of_memory(error):
                raise
        pair = _Check(call, packer.small_sample(2).tensor_split(2), compares)
        with suppress(RuntimeError):  # from a lack of memory again, or from a model that takes derivatives itself
            return pair.verdict(records_graph=False)
        return pair.unconfirmed("not even two examples fit together")
    except Exception as error:
        if isinstance(error, Error) or is_out_of_memory(error):
            raise
        raise InputError(f"the call has to be split, but {why_parts_fail(call, error)}.\nOr {WAY_OUT}.") from error


def why_parts_fail(call: Call, error: Exception) -> str:
    """Completes "It cannot be split, since"."""
    if isinstance(error, Error):
        return str(error).removeprefix("the call has to be split, but ").rstrip(".")
    whole = [
        describe(leaf.path)
        for leaf, own in zip(call.leaves, call.layout.fields, strict=True)
        if own.space is None and isinstance(leaf.value, Tensor) and leaf.value.dim() > 0
    ]
    advice = f"These went whole into it: {', '.join(whole)}. " if whole else ""
    return (
        f'on a part of it the model raised {type(error).__name__}: "{str(error).partition(chr(10))[0]}".\n{advice}'
        "An argument is divided if it has as many rows as there are examples, nodes or edges; make any other that does "
        "a buffer of the model, and fix no batch size in the model"
    )


def _title(call: Call, name: str) -> str:
    kind = type(call.module.get_submodule(name)).__name__
    return f'the module "{name}" ({kind})' if name else f"the forward of {kind} itself"


def _refusal(cause: str, remedy: str) -> InputError:
    return InputError(f"the call has to be split, but {cause}.\n{remedy}, or {WAY_OUT}.")


def _marks_of_tables(module: nn.Module) -> dict[str, object]:
    """They change with the tensors that no state holds a copy of: large buffers, and a frozen twin's parameters."""
    marks: dict[str, object] = {}
    for name, own in module.named_buffers():
        if not nn.parameter.is_lazy(own) and not is_copied(own):
            marks[name] = version_of(own)
    for name, own in module.named_parameters():
        if not own.requires_grad and not nn.parameter.is_lazy(own) and own.is_floating_point():
            marks[name] = own.untyped_storage(), version_of(own), float(own.nansum())
    return marks


class _Check:
    def __init__(self, call: Call, halves: tuple[Tensor, ...], compares: bool) -> None:
        self.call, self.work, self.compares = call, PackWork(call), compares
        self.whole, self.halves = Pack(torch.cat(halves).sort().values), list(map(Pack, halves))
        self.tolerance = tolerance_of(self.work)

    def _returned(self, packs: list[Pack]) -> list[Returned]:
        returned = [self.work.returned[pack] for pack in packs]
        if any(own.paths != returned[0].paths for own in returned):
            cause = "what the model returns has other entries for other examples"
            raise _refusal(cause, "Return tensors with a row for each example")
        return returned

    def _rules_by_shape(self, returned: list[Returned]) -> list[list[Rule]]:
        rules = [rules_by_shape(k, returned, self.call.layout.spaces) for k in range(len(returned[0].values))]
        if [] in rules:
            raise cannot_join(returned[0], rules.index([]))
        return rules

    def _in_halves(self) -> Trial:
        marks = _marks_of_tables(self.call.module)
        trial = run_trial(self.work, self.halves)
        for name, mark in _marks_of_tables(self.call.module).items():
            if marks.get(name, mark) != mark:
                raise self._updates(name)
        if trial.has_foreign_source():
            cause = "the model uses a tensor that needs a gradient and is neither one of its parameters nor an argument"
            raise _refusal(cause, "Pass that tensor as an argument")
        for name in trial.stashed():
            owner, _, attribute = name.rpartition(".")
            if isinstance(getattr(self.call.module.get_submodule(owner), attribute, None), list):
                raise _refusal(f'the model collects tensors of its batch in "{name}"', "Return them")
            message = f'the model leaves a tensor of its batch in "{name}". A split call leaves None there: return it.'
            warnings.warn(message, stacklevel=2)
        return trial

    def verdict(self, *, records_graph: bool = True) -> Verdict:
        records_graph &= self.call.records_graph
        with torch.set_grad_enabled(records_graph):
            whole = run_trial(self.work, [self.whole])
        if whole.drew_random:
            return self.unconfirmed("the model draws random numbers that cannot be held still")
        split = self._in_halves()
        errors = self._errors_of_values()
        if records_graph:
            self._add_errors_of_gradients(errors)
        # Means over different things are close, so the best must win; rounding must not decide, though.
        best = [[rule for rule in own if own[rule] <= 2 * min(own.values()) + self.tolerance**2] for own in errors]
        rules = [[rule for rule in own if (rule.kind == "rows") == (own[0].kind == "rows")] for own in best]
        if not self.compares:
            return Verdict(rules, False, split.stashed(), split.has_norms)
        for path, own in zip(self.work.returned[self.whole].paths, errors, strict=True):
            if min(own.values()) > self.tolerance:
                raise self._mixes(describe(path), is_rows=next(iter(own)).kind == "rows")
        if records_graph and self._error_of_gradient(rules, None) > self.tolerance:
            raise self._mixes("the gradient", is_rows=True)
        for name in sorted(whole.buffers.keys() | split.buffers.keys()):
            if name not in whole.buffers or name not in split.buffers:
                raise self._updates(name)
            if relative_error(split.buffers[name], whole.buffers[name]) > self.tolerance:
                raise self._updates(name)
        return Verdict(rules, True, split.stashed(), split.has_norms)

    def _errors_of_values(self) -> list[dict[Rule, float]]:
        expected, *halves = returned = self._returned([self.whole, *self.halves])
        cut = Cut(self.whole.examples)
        rows = [
            {
                name: torch.isin(cut.examples, half.examples)[cut.owners(space)].nonzero().squeeze(1)
                for name, space in self.call.layout.spaces.items()
            }
            for half in self.halves
        ]
        return [
            {rule: error_of(rule, k, expected, halves, rows) for rule in rules}
            for k, rules in enumerate(self._rules_by_shape(returned))
        ]

    def _add_errors_of_gradients(self, errors: list[dict[Rule, float]]) -> None:
        """An untrained model has the same loss on every example, so only the gradient shows how they are weighed."""
        rules = [[min(own, key=own.__getitem__)] for own in errors]
        for k, own in enumerate(errors):
            for rule, error in own.items():
                if rule.kind in ("mean", "sum") and error <= self.tolerance:
                    own[rule] = max(error, self._error_of_gradient([*rules[:k], [rule], *rules[k + 1 :]], k))

    def _error_of_gradient(self, rules: list[list[Rule]], index: int | None) -> float:
        """From one value of the result, or from all. It counts a tenth, since kinks make it noisier than values."""

        def sample(packs: list[Pack]) -> list[Tensor]:
            joiner = Joiner([own[:1] for own in rules], self.call.layout.spaces, self.call.values)
            return sample_of_gradients(PackWork(self.call, joiner), packs, lambda totals: _seeds(joiner, totals, index))

        try:
            expected = sample([self.whole])
        except RuntimeError as error:
            if is_out_of_memory(error):
                raise
            return 0.0  # the model has no backward
        # Each parameter counts by its own size, down to where that is mostly rounding.
        floor = max((float(own[-1]) for own in expected), default=0) / (1 if index is None else 100) + 1e-30
        pairs = [pair for pair in zip(sample(self.halves), expected, strict=True) if pair[0].shape == pair[1].shape]
        errors = (float((found - own).norm() / max(own.norm(), floor)) for found, own in pairs)
        return max((error for error in errors if not math.isnan(error)), default=0) / 10

    def unconfirmed(self, reason: str) -> Verdict:
        split = self._in_halves()
        halves = self._returned(self.halves)
        rules = self._rules_by_shape(halves)
        for k, (rule, *_) in enumerate(rules):
            if rule.kind in ("mean", "sum") and rule.over != LABELS:
                raise cannot_join(halves[0], k)
        if self.compares:
            warnings.warn(
                f"graphfit cannot confirm that splitting leaves this model's result alone, since {reason}. It is split "
                "all the same, with last_step.exact false.",
                stacklevel=2,
            )
        rules = [[rule for rule in own if rule.kind == own[0].kind] for own in rules]
        return Verdict(rules, False, split.stashed(), split.has_norms)

    def _updates(self, name: str) -> InputError:
        owner, _, tensor = name.rpartition(".")
        cause = (
            f'{_title(self.call, owner)} has its "{tensor}" updated in forward, which packs cannot do as one call does'
        )
        return _refusal(cause, "Update it outside the wrapped model")

    def _mixes(self, output: str, *, is_rows: bool) -> InputError:
        culprit = first_to_mix(self.call, self.whole, self.halves, self.tolerance / 10)
        cause = f"{_title(self.call, culprit)} mixes examples: running a few of them apart changed {output}"
        if not is_rows and not culprit:
            cause += ", which is no plain sum or mean over examples, nodes, edges or the labels of one loss"
            return _refusal(cause, "Return its terms by example, and reduce them outside the wrapped model")
        return _refusal(
            cause,
            "Make it work within each example (pass `batch` to PyG's norms, and batch_first=True to PyTorch's layers), "
            "or move it into the loss. If only ties are broken otherwise, as in top-k pooling, pass check=False",
        )


def _seeds(joiner: Joiner, totals: list[Tensor], index: int | None) -> Gradients:
    """The gradients of the totals, for a fixed random gradient of the result."""
    totals = [own.detach().requires_grad_(own.is_floating_point()) for own in totals]
    values = [own for k, own in enumerate(joiner.values_of(totals)) if index in (None, k)]
    outputs = [own for own in values if isinstance(own, Tensor) and own.requires_grad]
    reals = [own for own in totals if own.requires_grad]
    if not outputs or not reals:
        return [None] * len(totals)
    generator = torch.Generator(outputs[0].device).manual_seed(0)
    seeds = [torch.empty_like(own).uniform_(0.5, 1.5, generator=generator) for own in outputs]
    found = iter(torch.autograd.grad(outputs, reals, seeds, allow_unused=True))
    return [next(found) if own.requires_grad else None for own in totals]
