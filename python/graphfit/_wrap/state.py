"""What running a module may change, or depends on, besides its arguments and parameters."""

import operator
import random
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.parameter import is_lazy


def is_copied(buffer: Tensor) -> bool:
    """A large buffer is a table, and too costly to copy in every step."""
    return bool(buffer.layout == torch.strided and buffer.numel() <= 1 << 16 and buffer.is_contiguous())


def version_of(tensor: Tensor) -> int:
    """It rises with every change in place."""
    return 0 if tensor.is_inference() else int(tensor._version)


def trainable(module: nn.Module) -> list[Tensor]:
    """Parameters, and any other tensor of a module that collects a gradient."""
    found = {
        id(value): value
        for own in module.modules()
        for group in (own._parameters, own._buffers, vars(own))
        for value in group.values()
        if isinstance(value, Tensor) and value.requires_grad and not is_lazy(value)
        if value.is_leaf or group is own._parameters  # as under `functional_call`
    }
    return list(found.values())


@contextmanager
def hooked(root: nn.Module, enter: Callable[[str, nn.Module, Any], None], leave: Callable[..., None]) -> Iterator[None]:
    """Calls `enter` with the name of each module below `root` before it runs, and the forward hook `leave` after."""
    with ExitStack() as stack:
        for name, module in root.named_modules():
            if name and not isinstance(module, torch.jit.ScriptModule):
                stack.enter_context(module.register_forward_pre_hook(partial(enter, name)))
                stack.enter_context(module.register_forward_hook(leave))
        yield


class ModuleState:
    """The attributes and buffers of modules as they are now.

    What a module sets up on first use must last, since it cannot all be undone: so flags and new objects are left
    alone, as is a lazy module.
    """

    def __init__(self, modules: list[nn.Module]) -> None:
        self._modules = [
            (own, vars(own).copy(), own._buffers.copy(), own._parameters.copy())
            for own in modules
            if not is_unshaped(own)
        ]
        self.saw_lazy = len(self._modules) < len(modules)
        self._buffers = [
            buffer
            for _, _, buffers, _ in self._modules
            for buffer in buffers.values()
            if buffer is not None and is_copied(buffer)
        ]
        self._copies = [buffer.detach().clone() for buffer in self._buffers]

    def restore(self) -> None:
        for own, attributes, buffers, parameters in self._modules:
            own._buffers.update(buffers)
            own._parameters.update(parameters)
            now = vars(own)
            if len(now) == len(attributes) and all(map(operator.is_, now.values(), attributes.values())):
                continue
            for name in now.keys() - attributes.keys():
                if isinstance(now[name], Tensor):
                    del now[name]
            for name, value in attributes.items():
                if name == "training" or isinstance(value, Tensor) or (name in now and not isinstance(value, bool)):
                    now[name] = value
        # Through `data`, since graphs of other calls may have saved them.
        for buffer, copy in zip(self._buffers, self._copies, strict=True):
            if torch.is_inference_mode_enabled() or not buffer.is_inference():
                buffer.data.copy_(copy)

    def without_graphs(self) -> "ModuleState":
        """A tensor that a module has kept would otherwise keep all that its pack saved for backward."""
        for _, attributes, *_ in self._modules:
            for name, value in attributes.items():
                if isinstance(value, Tensor) and value.grad_fn is not None:
                    attributes[name] = value.detach()
        return self


def is_unshaped(module: nn.Module) -> bool:
    """Whether it is lazy, and has not seen an input yet."""
    for group in (module._parameters, module._buffers):
        for own in group.values():
            if is_lazy(own):
                return True
    return False


class TorchGenerators:
    """PyTorch's default generators for the CPU and for a device."""

    def __init__(self, device: torch.device) -> None:
        self._generators = [torch.default_generator]
        if device.type == "cuda":
            self._generators.append(torch.cuda.default_generators[device.index])

    def states(self) -> list[Tensor]:
        return [generator.get_state() for generator in self._generators]

    def restore(self, states: list[Tensor]) -> None:
        for generator, state in zip(self._generators, states, strict=True):
            generator.set_state(state)

    def seed(self, seed: int) -> None:
        for generator in self._generators:
            generator.manual_seed(seed)

    def have_left(self, states: list[Tensor]) -> bool:
        return not all(map(torch.equal, self.states(), states))


class PythonGenerators:
    """The states of `random` and `numpy.random`, from which models draw what holds for a whole step."""

    def __init__(self) -> None:
        self._numpy: Any = sys.modules.get("numpy.random")
        self._states = random.getstate(), self._numpy and self._numpy.get_state()

    def restore(self) -> None:
        random.setstate(self._states[0])
        if self._numpy:
            self._numpy.set_state(self._states[1])


@contextmanager
def leaving_no_trace(module: nn.Module, device: torch.device) -> Iterator[None]:
    state, python, generators = ModuleState(list(module.modules())), PythonGenerators(), TorchGenerators(device)
    states = generators.states()
    lists = [(own, len(own)) for inner in module.modules() for own in vars(inner).values() if type(own) is list]
    try:
        yield
    finally:
        for own, length in lists:
            if own[length:] and isinstance(own[-1], Tensor):
                del own[length:]
        state.restore()
        python.restore()
        if not state.saw_lazy:  # or the next lazy module would start from the same numbers
            generators.restore(states)


class Autocast:
    """The settings of `torch.autocast` as they are now."""

    def __init__(self, device: torch.device) -> None:
        self.settings = tuple(
            (kind, torch.get_autocast_dtype(kind), torch.is_autocast_enabled(kind))
            for kind in (("cpu", "cuda") if device.type == "cuda" else ("cpu",))
        )

    @contextmanager
    def again(self, *, enabled: bool = True) -> Iterator[None]:
        """With no cache, whose casts of the weights would tie the graphs of different packs together."""
        with ExitStack() as stack:
            for kind, dtype, was_enabled in self.settings:
                if was_enabled or torch.is_autocast_enabled(kind):
                    stack.enter_context(torch.autocast(kind, dtype, was_enabled and enabled, cache_enabled=False))
            yield
