"""`wrap`: a second face of the user's module, whose forward keeps a budget."""

import copy
import dataclasses
import functools
from collections.abc import Callable
from types import MethodType, new_class
from typing import Any, TypeVar, cast

import torch
from torch import nn

from graphfit._errors import InputError
from graphfit._wrap.options import Options
from graphfit._wrap.runner import Runner

M = TypeVar("M", bound=nn.Module)


def wrap(
    model: M,
    budget: int | str = "auto",
    *,
    max_nodes: int | None = None,
    max_edges: int | None = None,
    max_rows: int | None = None,
    kernels: bool = True,
    check: bool = True,
) -> M:
    """Returns `model` with a forward that splits a call into packs as needed, and returns what it would have.

    The result is an instance of the model's class that shares all its state. `last_step` describes its latest call.

    Args:
        model: Any module. Wrap it before `DistributedDataParallel`.
        budget: What a call and its backward may add to the memory of the model's device: a size such as "2GiB", a
            number of bytes, a share of the free memory such as "80%", or "auto" for 90% of that.
        max_nodes: The most nodes in a pack.
        max_edges: The most edges in a pack, or in a range of one large graph.
        max_rows: The most examples in a pack: rows of a plain batch, or graphs.
        kernels: Whether PyG's convolutions may run on graphfit's kernels.
        check: Whether to refuse a split that changes the result of a few examples.
    """
    options = Options(budget, max_nodes, max_edges, max_rows, kernels, check)
    bare = bare_of(model)
    # With one dictionary between them, the two have the same parameters, buffers, hooks, mode and attributes for good.
    wrapped: object = object.__new__(_wrapped_class(bare))
    object.__setattr__(wrapped, "__dict__", vars(bare))
    object.__setattr__(wrapped, "_graphfit", Runner(bare, options))
    object.__setattr__(wrapped, "_patched_forward", None)
    return cast(M, wrapped)


def runner_of(model: Any) -> Runner | None:
    return model._graphfit if isinstance(model, _Wrapped) else None


def bare_of(model: Any) -> nn.Module:
    if runner := runner_of(model):
        return runner.module
    kind = type(model).__name__
    if not isinstance(model, nn.Module):
        given = f"the class {model.__name__}, not an instance" if isinstance(model, type) else f"a {kind}"
        raise InputError(f"model must be a torch.nn.Module, but got {given}.")
    if isinstance(model, nn.parallel.DistributedDataParallel | nn.DataParallel):
        raise InputError("wrap the model first, and put DistributedDataParallel around the result.")
    if hasattr(model, "_orig_mod") or isinstance(model, torch.jit.ScriptModule):
        raise InputError("the model has been compiled, so its layers cannot be seen. Wrap the model first.")
    return model


class _Wrapped:
    """It comes before the model's own class."""

    __slots__ = ()
    _graphfit: Runner

    # Code that makes a module like another, as a slice of a Sequential does, gets a bare one.
    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        return cls.__bases__[1](*args, **kwargs)

    def _replicate_for_data_parallel(self) -> Any:
        raise InputError("DataParallel cannot keep a budget. Use DistributedDataParallel.")

    @property
    def last_step(self) -> Any:
        return self._graphfit.last_step

    # A saved model names `graphfit.wrap` and its arguments, and nothing else of ours.
    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return self._wrap_alike(), (self._graphfit.module,)

    def __copy__(self) -> Any:
        return self._wrap_alike()(copy.copy(self._graphfit.module))

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        return self._wrap_alike()(copy.deepcopy(self._graphfit.module, memo))

    def _wrap_alike(self) -> Any:
        return functools.partial(wrap, **dataclasses.asdict(self._graphfit.options))


wrap.__module__ = "graphfit"


class _Forward:
    """A method that wins over the shared dictionary, where PyG's `Sequential` keeps the bare forward. What Lightning or
    Accelerate assign to it stays out of that dictionary too."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def __get__(self, model: Any, owner: type | None = None) -> Any:
        return self._function if model is None else model._patched_forward or MethodType(self._function, model)

    def __set__(self, model: Any, value: Any) -> None:
        object.__setattr__(model, "_patched_forward", value)

    def __delete__(self, model: Any) -> None:
        self.__set__(model, None)


def _wrapped_class(bare: nn.Module) -> type:
    kind = type(bare)

    # Trainers read its signature to choose the columns of a dataset.
    @functools.wraps(getattr(bare.forward, "__func__", kind.forward))
    def forward(self: _Wrapped, *args: Any, **kwargs: Any) -> Any:
        if torch.compiler.is_compiling():
            return torch.compiler.disable(self._graphfit.__call__)(args, kwargs)
        return self._graphfit(args, kwargs)

    members: dict[str, Any] = {"__module__": kind.__module__, "__doc__": kind.__doc__, "forward": _Forward(forward)}
    members["__slots__"] = ("_graphfit", "_patched_forward")
    return new_class(kind.__name__, (_Wrapped, kind), exec_body=lambda body: body.update(members))
