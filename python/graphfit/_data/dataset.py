"""`Dataset`: graphs in memory, for `train` and for a `Run`."""

import json
import os
import re
import warnings
from collections.abc import Mapping
from typing import Any, Literal

import torch

from graphfit._data import graphs as converters
from graphfit._data import hetero
from graphfit._data.tables import Columns, as_arrow, table_of
from graphfit._errors import InputError
from graphfit._native import engine, one_job_at_a_time

StrPath = str | os.PathLike[str]


class Dataset:
    """One graph or a collection, as tables of graphs, nodes and edges. The `from_` functions make one.

    It holds a copy of the data. Its columns get their types, and are checked, as those of CSV files are. Further
    keyword arguments are keys of a config's `data` section, such as `types`, `missing`, `repair` or `undirected`.
    """

    _held: engine.HeldDataset
    _options: dict[str, Any]

    @classmethod
    def _of(cls, held: engine.HeldDataset, options: dict[str, Any], *, is_checked: bool = True) -> "Dataset":
        dataset = cls.__new__(cls)
        dataset._held, dataset._options = held, options
        if is_checked:
            dataset._counts()
        return dataset

    def __init__(self, path: StrPath, **options: Any) -> None:
        """Reads anything that the command line does, once for any number of runs."""
        self._options = options
        self._held = engine.HeldDataset(os.fsencode(os.path.abspath(path)), self._section())
        self._find_tables()
        self._counts()

    @classmethod
    def from_frames(
        cls,
        nodes: Any = None,
        edges: Any = None,
        graphs: Any = None,
        *,
        id: str | None = None,
        source: str | None = None,
        target: str | None = None,
        **options: Any,
    ) -> "Dataset":
        """From tables of pandas, Polars or Arrow.

        `id`, `source` and `target` name the columns that tie nodes and edges together, unless they have those names.
        In a collection, every table has a column `graph`.
        """
        if nodes is None and edges is None:
            raise InputError("from_frames needs nodes, edges or both.")
        if id is not None:
            options["nodes"] = {"id": id}
        if source is not None or target is not None:
            options["edges"] = {"source": source, "target": target}
        tables = table_of("graphs", graphs), table_of("nodes", nodes), table_of("edges", edges)
        return cls._of(engine.HeldDataset(*tables), options)

    @classmethod
    def from_tables(cls, frames: Mapping[str, Any], /, **options: Any) -> "Dataset":
        """From related tables of pandas, Polars or Arrow, by their names.

        `tables` gives their keys, links and times, as in a config. Without it they are found as `graphfit init` finds
        them, and `inspect` shows the result. `examples` says what is asked, and its `file` names one of the frames.
        """
        if not isinstance(frames, Mapping) or not frames:
            raise InputError('from_tables needs a dictionary of tables, such as {"orders": orders, "users": users}.')
        held = engine.HeldDataset(
            {str(name): engine.Table(str(name), as_arrow(name, own), {}) for name, own in frames.items()}
        )
        dataset = cls._of(held, options, is_checked=False)
        dataset._find_tables()
        dataset._counts()
        return dataset

    @classmethod
    def from_pyg(cls, data: Any, **options: Any) -> "Dataset":
        """From a `Data`, a `Batch`, a dataset or a list. `y` becomes the column `label`, and the masks the split.

        A `HeteroData` becomes related tables, one for each type of node and of edge.
        """
        if (typed := hetero.as_hetero(data)) is not None:
            columns, section = hetero.tables_of(typed, both_ways=bool(options.get("undirected")))
            held = engine.HeldDataset({name: engine.Table(name, None, own) for name, own in columns.items()})
            return cls._of(held, section | options)
        tables = map(table_of, ("graphs", "nodes", "edges"), [None] * 3, converters.tables_of_pyg(data))
        return cls._of(engine.HeldDataset(*tables), options)

    @classmethod
    def from_networkx(cls, graph: Any, **options: Any) -> "Dataset":
        """From a graph or a list of them. Attributes become columns."""
        graphs, nodes, edges = converters.frames_of_networkx(graph)
        return cls.from_frames(nodes, edges, graphs, **options)

    @classmethod
    def from_scipy(cls, adjacency: Any, features: Any = None, labels: Any = None, **options: Any) -> "Dataset":
        """From a sparse matrix, whose entries are the edges' weights.

        `features` is a dense or sparse matrix with a row for each node. The columns are `x` and `label`.
        """
        edges = converters.edges_of_matrix(adjacency)
        nodes: Columns = {"id": torch.arange(adjacency.shape[0])}
        if features is not None:
            dense = features.toarray() if hasattr(features, "toarray") else features
            nodes["x"] = torch.as_tensor(dense.to_numpy(copy=True) if hasattr(dense, "to_numpy") else dense)
        frame = None if labels is None else {"label": labels.tolist() if hasattr(labels, "tolist") else list(labels)}
        return cls._of(
            engine.HeldDataset(None, table_of("nodes", frame, nodes), table_of("edges", None, edges)), options
        )

    @classmethod
    def from_smiles(
        cls,
        frame: Any,
        smiles: str = "smiles",
        *,
        id: str | None = None,
        split: Literal["scaffold"] | None = "scaffold",
        invalid: Literal["error", "drop"] = "error",
        **options: Any,
    ) -> "Dataset":
        """A graph for each molecule of a table, or of a list of SMILES. The other columns belong to the graphs.

        Args:
            frame: The table or list.
            smiles: Its column of SMILES.
            id: The column that names the molecules. By default one that is named like an id, or else the row's number.
            split: With None, or if the table has a column `split`, no scaffold split is made.
            invalid: What to do with a row that RDKit cannot parse.
        """
        from graphfit._data import molecules

        if split not in ("scaffold", None) or invalid not in ("error", "drop"):
            raise InputError(
                f'split is "scaffold" or None, and invalid "error" or "drop", but got {split!r} and {invalid!r}.'
            )
        texts, ids, rest = _smiles_in(frame, smiles, id)
        parsed = molecules.parse(texts)
        if failed := [row for row, molecule in enumerate(parsed) if molecule is None]:
            fault = f"row {failed[0]}: {texts[failed[0]]!r} is no molecule that RDKit can parse"
            fault += f", and neither are {len(failed) - 1} more" if len(failed) > 1 else ""
            if invalid == "error" or len(failed) == len(parsed):
                raise InputError(f'{fault}. Correct it, or use Dataset.from_smiles(..., invalid="drop").')
            warnings.warn(f"{fault}. Dropping {len(failed)}.", stacklevel=2)
            kept = [row for row, molecule in enumerate(parsed) if molecule is not None]
            parsed, ids, rest = [parsed[row] for row in kept], [ids[row] for row in kept], rest and rest.take(kept)
        if len(set(ids)) < len(ids):
            raise InputError(f'the column "{id}" has the same id for several molecules. Name another, or none.')
        graphs: Columns = {"graph": ids}
        has_split = rest is not None and "split" in map(str.lower, rest.column_names)
        if split and not has_split and len(parsed) >= 10:
            graphs["split"] = molecules.scaffold_split(parsed)
        nodes, edges = molecules.atoms_and_bonds(parsed, ids)
        held = engine.HeldDataset(
            table_of("graphs", rest, graphs), table_of("atoms", None, nodes), table_of("bonds", None, edges)
        )
        return cls._of(held, options, is_checked=rest is not None or bool(options))

    def _section(self) -> str:
        return to_json({**self._options, "in_memory": True})

    def _find_tables(self) -> None:
        if "tables" in self._options:
            return
        with one_job_at_a_time:
            found = json.loads(engine.yaml_to_json(self._held.found_tables(self._section())))
        self._options |= {"tables": found} if found else {}

    def _counts(self) -> tuple[int, int, int, list[str]]:
        with one_job_at_a_time:
            return self._held.check(self._section())

    def inspect(self, target: str = "label") -> str:
        """What `graphfit inspect` prints: sizes, classes, columns and oddities."""
        with one_job_at_a_time:
            return self._held.inspect(self._section(), target)

    def save(self, path: StrPath) -> None:
        """Writes a new folder that the command line reads, as `graphfit convert` does."""
        with one_job_at_a_time:
            self._held.save(self._section(), os.fsencode(path))

    def __repr__(self) -> str:
        graphs, nodes, edges, tables = self._counts()
        if tables:
            return f"Dataset({nodes} questions, tables {', '.join(tables)})"
        return f"Dataset({f'{graphs} graphs, ' if graphs > 1 else ''}{nodes} nodes, {edges} edges)"


def to_json(value: Any) -> str:
    """Which is YAML too."""

    def plain(own: Any) -> Any:
        if isinstance(own, os.PathLike):
            return os.fspath(own)
        if hasattr(own, "isoformat") and not hasattr(own, "total_seconds"):
            return own.isoformat()
        if hasattr(own, "total_seconds"):
            return f"{own.total_seconds()} seconds"
        if hasattr(own, "tolist"):
            return own.tolist()
        raise InputError(f"a config holds numbers, texts, lists and dictionaries, but got a {type(own).__name__}.")

    return json.dumps(value, default=plain, ensure_ascii=False)


def _smiles_in(frame: Any, smiles: str, id: str | None) -> tuple[list[Any], list[str], Any]:
    """The SMILES, the ids, and the other columns as an Arrow table or None."""
    if isinstance(frame, str | list | tuple) or len(getattr(frame, "shape", ())) == 1:
        texts = [frame] if isinstance(frame, str) else list(frame)
        if not texts:
            raise InputError("there are no SMILES.")
        return texts, list(map(str, range(len(texts)))), None
    import pyarrow as pa

    table = pa.table(as_arrow("the molecules", frame))
    names = table.column_names
    by_lower = {name.strip().lower(): name for name in names}
    for wanted in (smiles, id):
        if wanted is not None and wanted not in names and wanted.lower() not in by_lower:
            raise InputError(f'the molecules have no column "{wanted}", but {", ".join(names)}.')
    smiles = smiles if smiles in names else by_lower[smiles.lower()]
    if table.num_rows == 0:
        raise InputError("the table of molecules has no rows.")
    if id is None:
        names = [name for name in names if not pa.types.is_floating(table[name].type)]
        likely = (name for name in names if re.search(r"(?i:(^|[\W_])id|name)$|ID$", name.strip()) and name != smiles)
        id = next(
            (name for name in likely if table[name].null_count == 0 and len(table[name].unique()) == len(table)), None
        )
    elif id not in names:
        id = by_lower[id.lower()]
    ids = range(len(table)) if id is None else table[id].to_pylist()
    rest = table.drop_columns([name for name in (smiles, id) if name is not None])
    return table[smiles].to_pylist(), list(map(str, ids)), rest if rest.num_columns else None
