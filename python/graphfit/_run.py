"""`Run`: a trained model and what is known of it."""

import html
import json
import os
import re
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from graphfit._data.dataset import Dataset, StrPath, to_json
from graphfit._data.tables import as_arrow
from graphfit._errors import InputError
from graphfit._native import engine, one_job_at_a_time

Overrides = Mapping[str, Any] | None
_OF_READING = ("nodes", "edges", "missing", "repair", "encoding", "dates")
DataFrame = Any  # of pandas, which is imported only when one is made


def as_overrides(overrides: Overrides) -> list[str]:
    return [f"{key}={to_json(value)}" for key, value in (overrides or {}).items()]


@dataclass(repr=False)
class Explanation:
    """Why a run gives one node or graph its prediction. In a notebook it shows as a picture with tables.

    The attributions of `features` and `edges` together add up to `value - baseline`. `nodes` has the same by node.
    """

    id: str
    output: str
    """The class or target whose score is explained."""
    value: float
    baseline: float
    features: DataFrame
    edges: DataFrame
    nodes: DataFrame
    _text: str = field(default="")
    _html: str = field(default="")

    def __repr__(self) -> str:
        return self._text

    def _repr_html_(self) -> str:
        return self._html


class Run:
    """A run directory, from `train`, `load` or the command line. In a notebook it shows its report.

    Its methods take a `Dataset` or a path, and by default the data that it was trained on. A run on molecules also
    takes SMILES. `overrides` may change where and how it runs, as `{"device": "cpu"}` does.
    """

    def __init__(self, path: StrPath, data: Dataset | None = None) -> None:
        self.path = Path(path).absolute()
        if not (self.path / "config.yaml").is_file():
            raise InputError(
                f"{path}: is not a run directory, since it has no config.yaml. Give the folder that train wrote."
            )
        self._data = data
        self._opened: dict[tuple[Any, ...], engine.OpenRun] = {}
        self._written = 0

    def _read(self, name: str) -> str:
        try:
            return (self.path / name).read_text(encoding="utf-8")
        except FileNotFoundError:
            raise InputError(f"{self.path}: has no {name}, so its run has not ended. Go on with resume=True.") from None

    @property
    def summary(self) -> dict[str, Any]:
        """The best epoch's scores, with their intervals and yardsticks."""
        return dict(json.loads(self._read("summary.json")))

    @property
    def config(self) -> dict[str, Any]:
        """With every default written out. `train` takes it."""
        return dict(json.loads(engine.yaml_to_json(self._read("config.yaml"))))

    @property
    def history(self) -> DataFrame:
        """A row for each epoch. For several seeds or folds, the column `run` tells them apart."""
        import pandas

        files = sorted(self.path.glob("metrics.jsonl")) or sorted(self.path.glob("*/metrics.jsonl"))
        return pandas.DataFrame(
            json.loads(line) if file.parent == self.path else {"run": file.parent.name, **json.loads(line)}
            for file in files
            for line in file.read_text().splitlines()
        )

    @cached_property
    def _reads_molecules(self) -> bool:
        schema = next(self.path.glob("**/schema.json"), None)
        return schema is not None and all(f'"{name}"' in schema.read_text() for name in ("element", "hybridization"))

    def _reading(self, data: Any, overrides: Overrides) -> tuple[engine.HeldDataset | bytes | None, tuple[str, ...]]:
        """The data for the engine, and the overrides, after those with which the dataset was made."""
        data = self._data if data is None else data
        names_a_file = isinstance(data, str) and (os.path.exists(data) or re.search(r"\.[a-z]{2,}$", data))
        if isinstance(data, os.PathLike) or names_a_file or (isinstance(data, str) and not self._reads_molecules):
            return os.fsencode(data), tuple(as_overrides(overrides))
        if data is None:
            return None, tuple(as_overrides(overrides))
        if not isinstance(data, Dataset) and not self._reads_molecules:
            raise InputError(
                f"data must be a Dataset or a path, but got a {type(data).__name__}. See Dataset.from_frames."
            )
        dataset = data if isinstance(data, Dataset) else Dataset.from_smiles(data, split=None)
        own = {key: dataset._options[key] for key in _OF_READING if key in dataset._options}
        for key in own.keys() & {"missing", "repair"}:
            own[key] = {**(self._data_section.get(key) or {}), **own[key]}
        return dataset._held, tuple(
            as_overrides({f"data.{key}": value for key, value in own.items()}) + as_overrides(overrides)
        )

    @cached_property
    def _data_section(self) -> dict[str, Any]:
        return dict(self.config["data"])

    def _rows(
        self, data: Any, overrides: Overrides, head: str | None, at: Any, *options: Any, top: int | None = None
    ) -> DataFrame:
        import numpy
        import pandas

        source, changes = self._reading(data, overrides)
        options = *options, changes, head or "", None if at is None else str(at), top
        with one_job_at_a_time:
            with suppress(FileNotFoundError):  # another run may have taken the folder since
                written = (self.path / "config.yaml").stat().st_mtime_ns
                self._opened, self._written = self._opened if written == self._written else {}, written
            if options not in self._opened:
                self._opened = {options: engine.OpenRun(os.fsencode(self.path), *options)}
            columns = self._opened[options].predict(source)
        cells = {
            name: numpy.array(own, dtype=object) if isinstance(own, list) else numpy.frombuffer(own, numpy.float32)
            for name, own in columns
        }
        if "basis" in cells and "rank" in cells:
            cells["rank"] = cells["rank"].astype(numpy.int64)
        return pandas.DataFrame(cells, copy=False)

    def predict(
        self,
        data: Any = None,
        *,
        split: str | None = None,
        pairs: Any = None,
        head: str | None = None,
        max_length: int = 200,
        at: Any = None,
        top: int | None = None,
        overrides: Overrides = None,
    ) -> DataFrame:
        """The columns of `graphfit predict`. The model stays loaded for the next call.

        Args:
            data: It needs no labels.
            split: Only "train", "val" or "test", as the run split the data.
            pairs: In a task on links or edges, a table or file of `source` and `target` to score.
            head: Which of the config's heads.
            max_length: The most tokens that a decoder writes.
            at: For related tables, a time at which to ask about each row that exists by then.
            top: In a task that ranks, how many new targets each source gets; by default 10.
            overrides: Such as `{"threshold": 0.3}`.
        """
        if pairs is None or isinstance(pairs, str | os.PathLike):
            return self._rows(data, overrides, head, at, False, split, os.fsencode(pairs or ""), max_length, top=top)
        import pyarrow.parquet

        with tempfile.NamedTemporaryFile(prefix="pairs-", suffix=".parquet") as file:
            pyarrow.parquet.write_table(pyarrow.table(as_arrow("pairs", pairs)), file.name)
            return self._rows(data, overrides, head, at, False, split, os.fsencode(file.name), max_length, top=top)

    def embed(
        self, data: Any = None, *, head: str | None = None, at: Any = None, overrides: Overrides = None
    ) -> DataFrame:
        """What the head reads, for each node or graph: its `id`, and `embedding_0` onwards."""
        return self._rows(data, overrides, head, at, True, None, b"", 1)

    def evaluate(self, data: Any = None, *, overrides: Overrides = None) -> dict[str, float]:
        """The scores on the run's own split; on other data, those of its own split, or of all that is labelled."""
        is_other = data is not None and data is not self._data
        source, changes = self._reading(data, overrides)
        with one_job_at_a_time:
            return dict(engine.evaluate(os.fsencode(self.path), source, is_other, list(changes)))

    def explain(
        self,
        data: Any = None,
        *,
        id: str | int,
        output: str | int | None = None,
        head: str | None = None,
        overrides: Overrides = None,
    ) -> Explanation:
        """The features, nodes and edges behind one prediction, by integrated gradients.

        `output` is a class or a target; by default the predicted class, or the first target.
        """
        import pandas

        source, changes = self._reading(data, overrides)
        chosen = str(id), "" if output is None else str(output), head or "", list(changes)
        with one_job_at_a_time:
            report, text, picture = engine.explain(os.fsencode(self.path), source, *chosen)
        found = json.loads(report)
        tables = [
            pandas.DataFrame(found[name], columns=[*columns, "attribution"])
            for name, columns in (("features", ["feature"]), ("edges", ["source", "target"]), ("nodes", ["id"]))
        ]
        features, edges, nodes = tables
        scores = found["id"], found["output"], found["value"], found["baseline"]
        return Explanation(*scores, features, edges, nodes, text, picture)

    def __repr__(self) -> str:
        return f"Run({str(self.path)!r})"

    def _repr_html_(self) -> str | None:
        if not (self.path / "report.html").exists():
            return None
        page = html.escape(self._read("report.html"))
        return f'<iframe sandbox srcdoc="{page}" style="width:100%;height:640px;border:0"></iframe>'


def load(path: StrPath) -> Run:
    """Opens the folder that `train` or the command line wrote."""
    return Run(path)
