"""PyG's `HeteroData` as related tables."""

import warnings
from typing import Any

import torch
from torch import Tensor

from graphfit._data.graphs import MASKS, columns_of, parts_of
from graphfit._data.tables import Columns
from graphfit._errors import InputError


def as_hetero(data: Any) -> Any:
    """It, or the only graph of a dataset; None for anything else."""
    from torch_geometric.data import Batch, Dataset, HeteroData

    if isinstance(data, Dataset) and len(data) == 1:
        data = data[0]
    return data if isinstance(data, HeteroData) and not isinstance(data, Batch) else None


def tables_of(data: Any, *, both_ways: bool) -> tuple[dict[str, Columns], dict[str, Any]]:
    """The columns of each table, and the `data` section that describes them. An attribute `time` is a table's time."""
    columns: dict[str, Columns] = {}
    tables: dict[str, dict[str, Any]] = {}
    for name, store in data.node_items():
        columns[name] = _columns_of_nodes(name, store)
        tables[name] = {"key": "id"}
    for (source, relation, target), store in data.edge_items():
        name = f"{source}__{relation}__{target}"
        if "edge_index" not in store or source not in tables or target not in tables:
            raise InputError(f"from_pyg: {name} needs an edge_index, and both its types need x or num_nodes.")
        columns[name] = {"source": store.edge_index[0], "target": store.edge_index[1]}
        if (times := store.get("edge_time", store.get("time"))) is not None:
            columns[name]["time"] = times
        tables[name] = {
            "links": {"source": source, "target": target},
            "edge": ["source", "target"],
            "reverse": both_ways,
        }
        if others := sorted(set(store.keys()) - {"edge_index", "time", "edge_time"}):
            warnings.warn(f"{name}: layers over types read no edge features, so {others} are left out.", stacklevel=3)
    for name, own in columns.items():
        tables[name] |= {"time": "time"} if "time" in own else {}
    labelled = [name for name, own in columns.items() if "label" in own]
    return columns, {"tables": tables} | ({"examples": {"table": labelled[0]}} if len(labelled) == 1 else {})


def _columns_of_nodes(name: str, store: Any) -> Columns:
    if store.num_nodes is None:
        raise InputError(f"from_pyg: the type {name} needs x or num_nodes.")
    columns: Columns = {}
    for key, value in store.items():
        if key in ("num_nodes", "id", "node_id", "n_id", *MASKS):
            continue
        if isinstance(value, Tensor | list) and getattr(value, "ndim", 1) > 0 and len(value) == store.num_nodes:
            columns |= columns_of("label" if key == "y" else key, value)
        else:
            warnings.warn(f'{name}: "{key}" is left out, since it has no row for each node.', stacklevel=4)
    if any(mask in store for mask in MASKS):
        columns["split"] = parts_of(store)
        # PyG marks a node with no label as -1, and leaves it out of every mask.
        if isinstance(labels := columns.get("label"), Tensor) and labels.dim() == 1:
            columns["label"] = labels.double().masked_fill(
                torch.tensor([not own for own in columns["split"]]), torch.nan
            )
    return {"id": torch.arange(store.num_nodes), **columns}
