"""Confirms on a few examples that splitting leaves a call's result alone, and learns how to join it."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor, nn

from graphfit._errors import Error, InputError
from graphfit._native import engine
from graphfit._wrap.call import Call, Pack, PackWork
from graphfit._wrap.outputs import LABELS, Returned, Rule, cannot_join, error_of, relative_error, rules_by_shape
from graphfit._wrap.spaces import Cut
from graphfit._wrap.split import is_out_of_memory
from graphfit._wrap.state import hooked, is_copied, version_of
from graphfit._wrap.trees import describe, flatten
from graphfit._wrap.trials import Trial, run_trial, tolerance_of

_WAY_OUT = "raise the budget until the call fits whole"


@dataclass
class Verdict:
    rules: list[list[Rule]]  # for each value of the result
    is_confirmed: bool
    stashed: list[str] = field(default_factory=list)


def check_splitting(call: Call, packer: engine.CallPacker) -> Verdict:
    """Raises `InputError` if the call must not be split."""
    for name, module in call.module.named_modules():
        if isinstance(module, nn.SyncBatchNorm) and module.training and torch.distributed.is_initialized():
            raise InputError(
                f"the call has to be split, but {_title(call, name)} waits for the other ranks in every pack.\n"
                f"Use plain batch norm, or {_WAY_OUT}."
            )
    try:
        try:
            return _Check(call, packer.small_sample(5)).verdict()
        except Exception as error:
            if not is_out_of_memory(error):
                raise
        pair = _Check(call, packer.small_sample(2))
        with suppress(RuntimeError):  # from a lack of memory again, or from a model that takes derivatives itself
            return pair.verdict(records_graph=False)
        return pair.unconfirmed("not even two examples fit together")
    except Exception as error:
        if isinstance(error, Error) or is_out_of_memory(error):
            raise
        raise InputError(f"the call has to be split, but {why_parts_fail(call, error)}.\nOr {_WAY_OUT}.") from error


def why_parts_fail(call: Call, error: Exception) -> str:
    """Completes "It cannot be split, since"."""
    if isinstance(error, Error):
        return str(error).rstrip(".")
    whole = [
        describe(leaf.path)
        for leaf, own in zip(call.leaves, call.layout.fields, strict=True)
        if own.space is None and isinstance(leaf.value, Tensor) and leaf.value.dim() > 0
    ]
    advice = f"These went whole into it: {', '.join(whole)}. " if whole else ""
    return (
        f'on a part of it the model raised {type(error).__name__}: "{str(error).splitlines()[0] if str(error) else ""}"'
        f".\n{advice}Give each argument a row for each example, node or edge, and fix no batch size in the model"
    )


def _title(call: Call, name: str) -> str:
    kind = type(call.module.get_submodule(name)).__name__
    return f'the module "{name}" ({kind})' if name else f"the forward of {kind} itself"


class _Check:
    def __init__(self, call: Call, sample: Tensor) -> None:
        self.call, self.work = call, PackWork(call)
        self.whole, self.halves = Pack(sample), [Pack(sample[0::2]), Pack(sample[1::2])]
        self.tolerance = tolerance_of(self.work)
        self.by_eval_mode = False

    def _trial(self, packs: list[Pack]) -> Trial:
        return run_trial(self.work, packs, by_eval_mode=self.by_eval_mode)

    def _returned(self, packs: list[Pack]) -> list[Returned]:
        returned = [self.work.returned[pack] for pack in packs]
        if any(own.paths != returned[0].paths for own in returned):
            raise InputError(
                "the call has to be split, but what the model returns has other entries for other examples.\n"
                f"Return tensors with a row for each example, or {_WAY_OUT}."
            )
        return returned

    def _rules_by_shape(self, returned: list[Returned]) -> list[list[Rule]]:
        rules = [rules_by_shape(k, returned, self.call.layout.spaces) for k in range(len(returned[0].values))]
        if [] in rules:
            raise cannot_join(returned[0], rules.index([]))
        return rules

    def _in_halves(self) -> Trial:
        tables = {name: (own, version_of(own)) for name, own in self.call.module.named_buffers() if _is_table(own)}
        trial = self._trial(self.halves)
        for name, (table, version) in tables.items():
            if version_of(table) != version:
                raise self._changes_buffer(name)
        if trial.has_foreign_source():
            raise InputError(
                "the call has to be split, but the model uses a tensor that needs a gradient and is neither one of its "
                f"parameters nor an argument.\nPass that tensor as an argument, or {_WAY_OUT}."
            )
        for name in trial.stashed():
            warnings.warn(
                f'the model leaves a tensor of its batch in "{name}". A split call leaves None there: return it.',
                stacklevel=2,
            )
        return trial

    def verdict(self, *, records_graph: bool = True) -> Verdict:
        with torch.set_grad_enabled(records_graph and self.call.records_graph):
            whole = self._trial([self.whole])
            if whole.drew_random:
                self.by_eval_mode = True
                whole = self._trial([self.whole])
        if whole.drew_random:
            return self.unconfirmed("the model draws random numbers even in eval mode")
        split = self._in_halves()
        expected, *halves = returned = self._returned([self.whole, *self.halves])
        cut = Cut(self.whole.examples)
        rows = [
            {
                name: torch.isin(cut.examples, half.examples)[cut.owners(space)].nonzero().squeeze(1)
                for name, space in self.call.layout.spaces.items()
            }
            for half in self.halves
        ]
        confirmed = []
        for k, rules in enumerate(self._rules_by_shape(returned)):
            errors = [error_of(rule, k, expected, halves, rows) for rule in rules]
            if min(errors) > self.tolerance:
                raise self._mixes(describe(expected.paths[k]), min(errors))
            # Means over different things are close, so the best must win; rounding must not decide, though.
            passed = [
                rule for rule, error in zip(rules, errors, strict=True) if error <= min(errors) + self.tolerance**2
            ]
            confirmed.append([rule for rule in passed if rule.kind == passed[0].kind])
        for name in sorted(whole.buffers.keys() | split.buffers.keys()):
            if name not in whole.buffers or name not in split.buffers:
                raise self._changes_buffer(name)
            if relative_error(split.buffers[name], whole.buffers[name]) > self.tolerance:
                raise self._changes_buffer(name)
        return Verdict(confirmed, True, split.stashed())

    def unconfirmed(self, reason: str) -> Verdict:
        split = self._in_halves()
        halves = self._returned(self.halves)
        rules = self._rules_by_shape(halves)
        for k, (rule, *_) in enumerate(rules):
            if rule.kind in ("mean", "sum") and rule.over != LABELS:
                raise cannot_join(halves[0], k)
        warnings.warn(
            f"graphfit cannot confirm that splitting leaves this model's result alone, since {reason}. It is split all "
            "the same, with last_step.exact false.",
            stacklevel=2,
        )
        return Verdict([[rule for rule in own if rule.kind == own[0].kind] for own in rules], False, split.stashed())

    def _changes_buffer(self, name: str) -> InputError:
        owner, _, buffer = name.rpartition(".")
        return InputError(
            f'the call has to be split, but {_title(self.call, owner)} updates its buffer "{buffer}" from the whole '
            f"batch.\nUpdate it outside the wrapped model, or {_WAY_OUT}."
        )

    def _mixes(self, output: str, error: float) -> InputError:
        by_how_much = f" by {error:.2g} of its size" if error < float("inf") else ""
        return InputError(
            f"the call has to be split, but {_title(self.call, self._first_to_mix())} mixes examples: running a few of "
            f"them apart changed {output}{by_how_much}.\nMake it work within each example (PyG's norms and pools take "
            f"`batch` for that), or move it behind the wrapped model, into the loss; or {_WAY_OUT}."
        )

    def _first_to_mix(self) -> str:
        """The module that is running when the sizes of the tensors that pass between modules first fail to add up."""
        passages: dict[Pack, list[tuple[str, list[float]]]] = {}
        self.work = _Watched(self.call, passages)
        self._trial([self.whole])
        self._trial(self.halves)
        for (name, whole), (_, first), (_, second) in zip(
            *(passages[own] for own in (self.whole, *self.halves)), strict=False
        ):
            for expected, *found in zip(whole, first, second, strict=False):
                # A tensor that does not depend on the examples is the same in each part.
                if min(abs(sum(found) - expected), abs(found[0] - expected)) > self.tolerance * expected / 10:
                    return str(name)
        return ""


def _is_table(buffer: Tensor) -> bool:
    return not nn.parameter.is_lazy(buffer) and not is_copied(buffer)


class _Watched(PackWork):
    """Notes, whenever tensors enter or leave a module, their norms and which module has made them."""

    def __init__(self, call: Call, passages: dict[Pack, list[tuple[str, list[float]]]]) -> None:
        super().__init__(call)
        self._passages = passages

    def run(self, part: Pack, inputs: list[Tensor]) -> list[Tensor]:
        with self._watching(part):
            return super().run(part, inputs)

    @contextmanager
    def _watching(self, pack: Pack) -> Iterator[None]:
        passages = self._passages[pack] = []
        running = [""]

        def note(tree: Any) -> None:
            values = [leaf.value for leaf in flatten(tree)[0]]
            reals = [own.detach().double() for own in values if isinstance(own, Tensor) and own.is_floating_point()]
            passages.append(
                (running[-1], [float(own.abs().pow(p).sum()) for own in reals if own.dim() for p in (1, 2)])
            )

        def enter(name: str, _: nn.Module, args: Any) -> None:
            note(args)
            running.append(name)

        def leave(_: nn.Module, __: Any, output: Any) -> None:
            note(output)
            running.pop()

        with hooked(self.module, enter, leave):
            yield
