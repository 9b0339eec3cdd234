"""Frames and columns as the engine's tables."""

import sys
from collections.abc import Mapping
from typing import Any

from torch import Tensor

from graphfit._errors import InputError
from graphfit._native import engine

# A tensor of numbers or of vectors; a list of texts; or a list of whole numbers, which name categories.
Columns = dict[str, Tensor | list[Any]]


def as_arrow(name: str, frame: Any) -> Any:
    """Anything that gives an Arrow stream."""
    pandas = sys.modules.get("pandas")
    is_pandas = pandas is not None and isinstance(frame, pandas.DataFrame)
    if not is_pandas and hasattr(frame, "__arrow_c_stream__"):
        return frame
    if not is_pandas and not isinstance(frame, Mapping):
        raise InputError(f"{name} must be a table of pandas, Polars or Arrow, but got a {type(frame).__name__}.")
    import pyarrow as pa

    try:
        if not is_pandas:
            return pa.table(dict(frame))
        for column, kind in frame.dtypes.items():  # Arrow would make structs of the bins of `pandas.cut`
            if getattr(getattr(kind, "categories", None), "inferred_type", "") == "interval":
                frame = frame.assign(**{str(column): frame[column].cat.rename_categories(str)})
        # An index counts as a column if it has a name, and no column has that name too.
        keeps_index = any(own is not None and own not in frame.columns for own in frame.index.names)
        return pa.Table.from_pandas(frame.rename(columns=str), preserve_index=keeps_index)
    except (pa.ArrowException, ValueError, TypeError, OverflowError) as error:
        cause = "; ".join(map(str, reversed(error.args)))
        raise InputError(f"{name}: {cause}.\nGive each column one type, for example with astype(str).") from None


def table_of(name: str, frame: Any = None, columns: Columns | None = None) -> engine.Table | None:
    if frame is None and not columns:
        return None
    return engine.Table(name, None if frame is None else as_arrow(name, frame), columns or {})
