"""What graphfit raises."""

import operator
import sys
import warnings
from typing import Any


class Error(Exception):
    """The base of graphfit's errors."""

    __module__ = "graphfit"


class InputError(Error):
    """A bad argument, or a model or data that cannot be used as asked."""

    __module__ = "graphfit"


class DoesNotFit(Error):
    """Something that cannot be divided exceeds the budget or a cap."""

    __module__ = "graphfit"


def whole_number(name: str, value: Any, least: int = 1) -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__") or not least <= operator.index(value) < 2**63:
        raise InputError(f"{name} must be a whole number of at least {least}, but got {value!r}.")
    return operator.index(value)


def optional_count(name: str, value: Any) -> int | None:
    return None if value is None else whole_number(name, value)


def warn(message: bytes) -> None:
    """From the engine, and laid to the line of the user's that called it."""
    level, frame = 2, sys._getframe(1)
    while frame.f_back is not None and frame.f_globals.get("__name__", "").partition(".")[0] in (
        "graphfit",
        "contextlib",
    ):
        level, frame = level + 1, frame.f_back
    warnings.warn(message.decode(errors="replace"), stacklevel=level)
