"""One call of a wrapped model: its arguments, and the model run on some of them."""

import inspect
from collections.abc import Hashable, Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from torch import Tensor, nn

from graphfit._wrap.find_layout import find_layout
from graphfit._wrap.layout import Layout
from graphfit._wrap.outputs import CountLabels, Joiner, Returned, is_cache
from graphfit._wrap.rerouting import Rerouting
from graphfit._wrap.spaces import Cut
from graphfit._wrap.split import Rows, Work
from graphfit._wrap.state import Autocast, version_of
from graphfit._wrap.trees import flatten, is_pyg_data

# A wrapped model inside another runs as if it were bare, since the outer one keeps the budget.
is_inside_a_call = ContextVar("is_inside_a_call", default=False)


@dataclass(frozen=True, eq=False)
class Pack:
    examples: Tensor | None = None  # None for the whole call, as it came
    range_edges: int | None = None  # message passing runs over ranges of targets with about this many edges


def argument_names(module: nn.Module) -> list[str]:
    parameters = inspect.signature(module.forward).parameters.values()
    return [own.name for own in parameters if own.kind in (own.POSITIONAL_ONLY, own.POSITIONAL_OR_KEYWORD)]


class Call:
    def __init__(self, rerouting: Rerouting, names: list[str], args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self.module, self.modules, self.rerouting = rerouting.root, rerouting.modules, rerouting
        self._positional = [*names, *(f"argument {i}" for i in range(len(names), len(args)))][: len(args)]
        self._given: dict[str, Any] | None = dict(zip(self._positional, args, strict=True), **kwargs)
        self.leaves, self._rebuild = flatten(self._given)
        self.values = [leaf.value for leaf in self.leaves]
        graphs = filter(is_pyg_data, self._given.values())
        self._stores = [(store, store._mapping.copy()) for graph in graphs for store in graph.stores]
        self.tensors = [value for value in self.values if isinstance(value, Tensor)]
        self.versions = list(map(version_of, self.tensors))
        self.device = _device_of(self.modules, self.tensors)
        # Of a batch that is partly on the GPU, the rest is on the host for a reason.
        self.moves = self.device.type != "cpu" and all(tensor.is_cpu for tensor in self.tensors)
        self.records_graph = torch.is_grad_enabled()
        self.autocast = Autocast(self.device)

    @cached_property
    def layout(self) -> Layout:
        layout = find_layout(self.leaves)
        if layout.count == 1:
            return layout
        for name, module in self.module.named_modules():
            if getattr(module, "cached", False) is True:
                return layout.as_whole(f"{name} has cached=True, and so keeps the first graph that it sees")
        if len({own.device for own in self.module.parameters()}) > 1:
            return layout.as_whole("the model lies on several devices")
        return layout

    @property
    def has_changed_arguments(self) -> bool:
        return list(map(version_of, self.tensors)) != self.versions

    @property
    def runs_only_once(self) -> bool:
        return any(map(is_cache, self.values))

    def restore_attributes(self) -> None:
        """Those of the caller's graphs, to which a model may assign."""
        for store, attributes in self._stores:
            store._mapping.clear()
            store._mapping.update(attributes)

    def signature(self, *, with_shapes: bool) -> Hashable:
        """Equal for calls that the model treats alike."""
        return (
            tuple(leaf.path for leaf in self.leaves),
            self.layout.signature(self.values, with_shapes=with_shapes),
            tuple(module.training for module in self.modules),
            tuple(own.requires_grad for own in self.module.parameters()) if self.records_graph else None,
            self.autocast.settings,
            self.device,
        )

    def run(self, values: list[Any] | None, pack: Pack) -> Any:
        """With `values` in place of the leaves. Only the first run may have the caller's own objects to change."""
        given, self._given = self._given, None
        if values is not None or given is None or self.moves:
            given = self._rebuild(self.on_device(self.values if values is None else values))
        args = [given.pop(name) for name in self._positional]
        token = is_inside_a_call.set(True)
        try:
            return self.rerouting.run(args, given, pack.range_edges, is_split=pack.examples is not None)
        finally:
            is_inside_a_call.reset(token)

    def on_device(self, values: list[Any]) -> list[Any]:
        """Lengths stay, since `pack_padded_sequence` wants them on the host."""
        if not self.moves:
            return values
        stays = ["len" in str(leaf.path[-1]) and not _is_real(leaf.value) for leaf in self.leaves]
        return [
            value.to(self.device) if isinstance(value, Tensor) and not own else value
            for value, own in zip(values, stays, strict=True)
        ]


def _is_real(value: Any) -> bool:
    return isinstance(value, Tensor) and value.is_floating_point()


def _device_of(modules: list[nn.Module], arguments: list[Tensor]) -> torch.device:
    held = (own for module in modules for group in (module._parameters, module._buffers) for own in group.values())
    first = next((own for own in held if own is not None), arguments[0] if arguments else None)
    return torch.device("cpu") if first is None else first.device


class PackWork(Work):
    """The call in packs. With no joiner, as in a trial, it keeps what each returned."""

    def __init__(self, call: Call, joiner: Joiner | None = None) -> None:
        self.call, self.joiner = call, joiner
        self.module, self.device, self.layout = call.module, call.device, call.layout
        self._positions = [
            i for i, value in enumerate(call.values) if isinstance(value, Tensor) and value.requires_grad
        ]
        self.inputs = [call.values[i] for i in self._positions]
        self.returned: dict[Pack, Returned] = {}
        self._open: tuple[Pack, Cut] | None = None

    def _cut(self, pack: Pack) -> Cut:
        assert pack.examples is not None
        if self._open is None or self._open[0] is not pack:
            self._open = pack, Cut(pack.examples)
        return self._open[1]

    def input_rows(self, part: Pack) -> list[Rows | None]:
        if part.examples is None:
            return [None] * len(self.inputs)
        fields = [self.layout.fields[i] for i in self._positions]
        return [
            Rows(own.dim, self._cut(part).rows(own.space), own.space.total) if own.space else None for own in fields
        ]

    def output_rows(self, part: Pack) -> list[Rows | None]:
        assert self.joiner is not None
        return self.joiner.rows(self._cut(part))

    def values_of(self, pack: Pack, inputs: list[Tensor]) -> list[Any]:
        given = dict(zip(self._positions, inputs, strict=True))
        pairs = enumerate(zip(self.layout.fields, self.call.values, strict=True))
        if pack.examples is None:
            return [given.get(i, value) for i, (_, value) in pairs]
        return [given[i] if i in given else own.cut(value, self._cut(pack)) for i, (own, value) in pairs]

    def run(self, part: Pack, inputs: list[Tensor]) -> list[Tensor]:
        values = self.call.on_device(self.values_of(part, inputs))
        with self._noting(part, values) as (counts, unchanged):
            leaves, rebuild = flatten(self.call.run(values, part), ("result",))
        results = [leaf.value for leaf in leaves]
        arguments = {k: unchanged[id(value)] for k, value in enumerate(results) if id(value) in unchanged}
        returned = Returned([leaf.path for leaf in leaves], results, rebuild, counts, arguments)
        if self.joiner is not None:
            return self.joiner.tensors_of(returned)
        returned.values = [value.detach() if isinstance(value, Tensor) else value for value in results]
        self.returned[part] = returned
        return [value for value in results if isinstance(value, Tensor)]

    @contextmanager
    def _noting(self, pack: Pack, values: list[Any]) -> Iterator[tuple[dict[str, float], dict[int, int]]]:
        """The pack's counts; and by their ids, the positions of the arguments that the model left as they were."""
        counts: dict[str, float] = {name: self._cut(pack).count(space) for name, space in self.layout.spaces.items()}
        versions = [version_of(value) if isinstance(value, Tensor) else 0 for value in values]
        unchanged: dict[int, int] = {}
        with CountLabels(counts) if self.joiner is None or self.joiner.counts_labels else nullcontext():
            yield counts, unchanged
        for position, (value, version) in enumerate(zip(values, versions, strict=True)):
            if not isinstance(value, Tensor) or version_of(value) == version:
                unchanged[id(value)] = position
