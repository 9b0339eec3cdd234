"""How what the packs return adds up to what the whole call would have returned."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.overrides import TorchFunctionMode

from graphfit._errors import InputError
from graphfit._wrap.spaces import Cut, Space
from graphfit._wrap.split import Rows
from graphfit._wrap.trees import describe

LABELS, FIRST_LABELS = "labels of the only loss", "labels of the first loss"


class Rule(NamedTuple):
    kind: Literal["rows", "mean", "sum", "argument", "constant", "dropped"]
    over: str = ""  # the space of its rows, or of what it is the mean over
    dim: int = 0
    ndim: int = 0


@dataclass
class Returned:
    """What one pack returned."""

    paths: list[tuple[Hashable, ...]]
    values: list[Any]
    rebuild: Callable[[Iterable[Any]], Any]
    counts: dict[str, float]  # the pack's rows in each space, and its LABELS
    arguments: dict[int, int]  # for a value that is an argument as it came, which one

    def with_dims(self, index: int, rule: Rule) -> Tensor:
        """A model that ends in `squeeze()` drops the dimension of a lone row."""
        value = self.values[index]
        return value.unsqueeze(rule.dim) if value.dim() == rule.ndim - 1 and self.counts[rule.over] == 1 else value

    def has_rows(self, index: int, rule: Rule) -> bool:
        value = self.with_dims(index, rule)
        return bool(value.dim() == rule.ndim and value.size(rule.dim) == self.counts[rule.over])


class CountLabels(TorchFunctionMode):  # type: ignore[misc]
    """Notes what a model's own cross entropy divides by, which ignored labels and class weights decide."""

    def __init__(self, counts: dict[str, float]) -> None:
        super().__init__()
        self.counts, self._losses = counts, 0

    def __torch_function__(
        self, func: Any, types: Any, args: Sequence[Any] = (), kwargs: Mapping[str, Any] | None = None
    ) -> Any:
        kwargs = kwargs or {}
        is_mean = func in (F.cross_entropy, F.nll_loss) and kwargs.get("reduction") == "mean"
        if is_mean and not args[1].is_floating_point():
            labels = args[1][args[1] != kwargs.get("ignore_index", -100)]
            weight = kwargs.get("weight")
            if self._losses == 0:
                self.counts[FIRST_LABELS] = float(len(labels) if weight is None else weight[labels].sum())
                self.counts[LABELS] = self.counts[FIRST_LABELS]
            else:
                self.counts.pop(LABELS, None)
            self._losses += 1
        return func(*args, **kwargs)


def _share(value: Tensor, count: float) -> Tensor:
    """A pack's part in the numerator of a mean. The mean of nothing is NaN, and must count for nothing."""
    value = value.to(torch.promote_types(value.dtype, torch.float32))
    return value * count if count else value.nan_to_num() * 0


def relative_error(found: Tensor, expected: Tensor) -> float:
    if found.shape != expected.shape:
        return float("inf")
    if not expected.is_floating_point() or expected.numel() == 0:
        return 0.0 if torch.equal(found, expected) else float("inf")
    found, expected = found.detach().double(), expected.detach().double()
    differences = (found - expected).masked_fill((found == expected) | (found.isnan() & expected.isnan()), 0)
    scale = expected.nan_to_num(0, 0, 0).abs().max().clamp(min=1e-30)
    return float((differences.abs().max() / scale).nan_to_num(float("inf"), float("inf")))


def is_cache(value: Any) -> bool:
    """Such as Hugging Face's keys and values, which a decoder returns by default, and extends when it gets them."""
    return type(value).__name__.endswith("Cache")


def rules_by_shape(index: int, packs: list[Returned], spaces: Iterable[str]) -> list[Rule]:
    """Those that could make one value of the result, the likeliest first."""
    values = [pack.values[index] for pack in packs]
    if is_cache(values[0]):
        return [Rule("dropped")]
    is_argument = all(pack.arguments.get(index, -1) == packs[0].arguments.get(index) for pack in packs)
    # Indices and counts are renumbered in each pack. Features may be the argument only while dropout is off.
    is_real = isinstance(values[0], Tensor) and values[0].is_floating_point()
    if is_argument and not is_real and not (values[0] is None or isinstance(values[0], bool | str)):
        return [Rule("argument")]
    if not all(isinstance(value, Tensor) for value in values):
        is_plain = values[0] is None or isinstance(values[0], int | float | str | list)
        return [Rule("constant")] if is_plain and all(value == values[0] for value in values) else []
    ndim = max(value.dim() for value in values)

    def is_by_rows(rule: Rule) -> bool:
        if not all(pack.has_rows(index, rule) for pack in packs):
            return False
        shapes = [pack.with_dims(index, rule).shape for pack in packs]
        return len({(shape[: rule.dim], shape[rule.dim + 1 :]) for shape in shapes}) == 1

    rules = list(filter(is_by_rows, (Rule("rows", space, dim, ndim) for dim in range(ndim) for space in spaces)))
    if len({value.shape for value in values}) > 1:
        return rules
    if not values[0].is_floating_point():
        return [*rules, Rule("constant"), Rule("sum")]
    means = [
        Rule("mean", over) for over in (LABELS, FIRST_LABELS, *spaces) if all(over in pack.counts for pack in packs)
    ]
    return [*rules, *means, Rule("sum")]


def error_of(rule: Rule, index: int, whole: Returned, packs: list[Returned], rows: list[dict[str, Tensor]]) -> float:
    """`rows` has, for each pack and space, which of the whole's rows are the pack's."""
    expected = whole.values[index]
    if rule.kind == "argument" or not isinstance(expected, Tensor):
        return 0.0
    if rule.kind == "rows":
        expected = whole.with_dims(index, rule)
        return max(
            relative_error(
                pack.with_dims(index, rule), expected.index_select(rule.dim, own[rule.over].to(expected.device))
            )
            for pack, own in zip(packs, rows, strict=True)
        )
    values = [pack.values[index] for pack in packs]
    if rule.kind == "constant":
        return max(relative_error(value, expected) for value in values)
    if rule.kind == "sum":
        return relative_error(sum(values), expected)
    counts = [pack.counts[rule.over] for pack in packs]
    return relative_error(torch.stack(list(map(_share, values, counts))).sum(0) / sum(counts), expected)


class Joiner:
    """Turns each pack's result into tensors that are either rows or summands, and their totals into the call's."""

    def __init__(self, rules: list[list[Rule]], spaces: Mapping[str, Space], arguments: list[Any]) -> None:
        self._rules = [list(own) for own in rules]  # several, where a trial could not tell them apart
        self._spaces, self._arguments = spaces, arguments
        self._last: Returned | None = None
        self._shapes: dict[int, list[int]] = {}  # of each value but for its rows
        self._first: dict[int, tuple[Tensor, dict[str, float]]] = {}  # of each value with several rules, and its counts
        self.undecided: int | None = None  # the first value whose rules have turned out to differ

    @property
    def counts_labels(self) -> bool:
        return any(rule.over in (LABELS, FIRST_LABELS) for own in self._rules for rule in own)

    def tensors_of(self, pack: Returned) -> list[Tensor]:
        if len(pack.values) != len(self._rules):
            raise InputError(
                f"the model returned {len(pack.values)} values for one pack and {len(self._rules)} for another, so "
                "they cannot be joined.\nReturn the same things for any batch."
            )
        tensors = []
        for index, value in enumerate(pack.values):
            if self._rules[index][0].kind == "rows":
                self._rules[index] = [rule for rule in self._rules[index] if pack.has_rows(index, rule)]
                if not self._rules[index]:
                    raise cannot_join(pack, index)
            rule = self._rules[index][0]
            if rule.kind == "argument" and index not in pack.arguments:
                raise cannot_join(pack, index)
            has_rivals = rule.kind != "rows" and len(self._rules[index]) > 1
            if has_rivals and self.undecided is None and self._rules_differ(index, pack):
                self.undecided = index
            if rule.kind == "rows":
                tensors.append(pack.with_dims(index, rule))
                shape = [size for dim, size in enumerate(tensors[-1].shape) if dim != rule.dim]
                if self._shapes.setdefault(index, shape) != shape:
                    raise cannot_join(pack, index)
            elif rule.kind == "sum":
                tensors.append(value)
            elif rule.kind == "mean":
                share = _share(value, pack.counts[rule.over])
                tensors += [share, share.new_tensor(pack.counts[rule.over])]
        # Of the values, constants and the types of means are needed later.
        kept = [
            value.dtype if own[0].kind == "mean" else value if own[0].kind == "constant" else None
            for value, own in zip(pack.values, self._rules, strict=True)
        ]
        self._last = Returned(pack.paths, kept, pack.rebuild, pack.counts, pack.arguments)
        return tensors

    def _rules_differ(self, index: int, pack: Returned) -> bool:
        value = pack.values[index].detach()
        first, counts = self._first.setdefault(index, (value, pack.counts))
        own, *others = self._rules[index]
        if own.over == LABELS:  # the model has said what it divides by
            return False
        if any(other.kind == "sum" for other in others):
            return bool(value.any())
        return not torch.equal(value, first) and any(
            pack.counts[own.over] * counts[other.over] != pack.counts[other.over] * counts[own.over]
            for other in others
            if own.kind == other.kind == "mean"
        )

    def rows(self, cut: Cut) -> list[Rows | None]:
        rows: list[Rows | None] = []
        for rule, *_ in self._rules:
            if rule.kind == "rows":
                space = self._spaces[rule.over]
                rows.append(Rows(rule.dim, cut.rows(space), space.total))
            else:
                rows += [None] * {"sum": 1, "mean": 2}.get(rule.kind, 0)
        return rows

    def result_of(self, totals: list[Tensor]) -> Any:
        assert self._last is not None
        return self._last.rebuild(self.values_of(totals))

    def values_of(self, totals: list[Tensor]) -> list[Any]:
        assert self._last is not None
        remaining = iter(totals)
        values = []
        for index, (rule, *_) in enumerate(self._rules):
            if rule.kind == "argument":
                values.append(self._arguments[self._last.arguments[index]])
            elif rule.kind in ("constant", "dropped"):
                values.append(self._last.values[index])
            elif rule.kind == "mean":
                values.append((next(remaining) / next(remaining)).to(self._last.values[index]))
            else:
                values.append(next(remaining))
        return values


def cannot_join(pack: Returned, index: int) -> InputError:
    value, name = pack.values[index], describe(pack.paths[index])
    what = f"has the shape {list(value.shape)}" if isinstance(value, Tensor) else f"is a {type(value).__name__}"
    return InputError(
        f"the call has to be split, but {name} cannot be joined from packs. In one it {what}; it must be rows of the "
        "examples, nodes or edges that have one shape in every pack, or a sum or mean over them.\n"
        "Pad it to a fixed length (`total_length`, `max_num_nodes`), leave it out of what the model returns, or raise "
        "the budget until the call fits whole."
    )
