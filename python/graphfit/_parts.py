"""Layers, losses and metrics of your own, which a config can name."""

import inspect
from typing import Any

from torch import Tensor, nn

from graphfit import ops
from graphfit._errors import InputError
from graphfit._native import engine, one_job_at_a_time

_Values = list[tuple[str, bool | int | float | str]]


class NodeLayer(nn.Module):  # type: ignore[misc]
    """A layer that reads one hop. It is made as `Layer(width_in, width_out, **options)`.

    `forward(graph, x)` gets an `ops.Graph` and x [sources, width_in], and returns [targets, width_out]. The graph may
    be a piece of a larger one; its targets are the first `graph.num_targets` of its sources.
    """

    def forward(self, graph: ops.Graph, x: Tensor) -> Tensor:
        raise NotImplementedError

    def _run(self, sorted_edges: engine.Graph, x: Tensor, training: bool) -> Tensor:
        if self.training != training:
            self.train(training)
        graph = ops.Graph._of_sorted(sorted_edges)
        out = self(graph, x)
        if not isinstance(out, Tensor) or out.dim() != 2 or len(out) != graph.num_targets:
            found = list(out.shape) if isinstance(out, Tensor) else f"a {type(out).__name__}"
            raise InputError(
                f"{type(self).__name__} must return a row for each of the {graph.num_targets} targets, but returned "
                f"{found}. The targets' own rows of x are x[: graph.num_targets]."
            )
        return out


class Loss(nn.Module):  # type: ignore[misc]
    """`forward(outputs, targets)` returns the terms of the loss, such as one for each row. A step takes their mean."""

    def forward(self, outputs: Tensor, targets: Tensor) -> Tensor:
        raise NotImplementedError

    def _run(self, outputs: Tensor, targets: Tensor) -> Tensor:
        terms = self(outputs, targets)
        if not isinstance(terms, Tensor) or terms.dim() == 0:
            raise InputError(
                f'{type(self).__name__} must return its terms, as reduction="none" does, and not their mean: packs of '
                "different sizes could not be weighed otherwise."
            )
        return terms


class Metric:
    """A score over a whole split. Each evaluation makes a new one, and shows it the rows a few at a time."""

    higher_is_better = True

    def update(self, outputs: Tensor, targets: Tensor) -> None:
        raise NotImplementedError

    def value(self) -> float:
        raise NotImplementedError


_KINDS: dict[type, str] = {NodeLayer: "layer", Loss: "loss", Metric: "metric"}


def make(part: type, options: dict[str, Any], *setup: Any) -> Any:
    """For the engine, whose models start in float32 on the CPU."""
    made = part(*setup, **options)
    return made.float() if isinstance(made, nn.Module) else made


def _kind_of(part: Any) -> str:
    kind = next((name for base, name in _KINDS.items() if isinstance(part, type) and issubclass(part, base)), None)
    if kind is None:
        raise InputError(f"a part is a class that derives from graphfit's NodeLayer, Loss or Metric, but got {part!r}.")
    return kind


def _options_of(part: type) -> _Values:
    """The arguments of its constructor after those that the engine gives."""
    arguments = [
        own
        for own in inspect.signature(part).parameters.values()
        if own.kind < own.VAR_POSITIONAL or own.kind == own.KEYWORD_ONLY
    ]
    if issubclass(part, NodeLayer) and len(arguments) < 2:
        raise InputError(
            f"{part.__name__} must take the widths of its input and its output as its first two arguments."
        )
    options = arguments[2 if issubclass(part, NodeLayer) else 0 :]
    for option in options:
        if not isinstance(option.default, bool | int | float | str):
            raise InputError(
                f"the option {option.name} of {part.__name__} needs a number, a bool or a text as its default."
            )
    return [(option.name, option.default) for option in options]


def register(name: str, part: type) -> None:
    """Makes a `NodeLayer`, `Loss` or `Metric` available as `type: name`. Its keyword arguments become its options."""
    kind = _kind_of(part)
    if not isinstance(name, str) or not name.isidentifier():
        raise InputError(f"a part's name is a word such as my_layer, but got {name!r}.")
    with one_job_at_a_time:
        engine.register_part(kind, name, part, _options_of(part))


def check_layer(layer: type, *, equivariant: bool = True, **options: bool | int | float | str) -> list[str]:
    """Tries a `NodeLayer` in float64 on small random graphs, and returns what is wrong with it; nothing if all is well.

    Pass `equivariant=False` for a layer that reads its sources in order.
    """
    if _kind_of(layer) != "layer":
        raise InputError(f"check_layer takes a NodeLayer, but got {layer.__name__}.")
    with one_job_at_a_time:
        return engine.check_layer(layer, list((dict(_options_of(layer)) | options).items()), equivariant)
