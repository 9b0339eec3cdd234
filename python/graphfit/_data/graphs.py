"""The graphs of PyG, NetworkX and SciPy, as tables."""

import warnings
from typing import Any

import torch
from torch import Tensor

from graphfit._data.tables import Columns
from graphfit._errors import InputError

# The engine's names for what PyG calls so.
_NAMES = {"y": "label", "edge_weight": "weight", "edge_type": "type"}
MASKS = {"train_mask": "train", "val_mask": "val", "valid_mask": "val", "test_mask": "test"}


def tables_of_pyg(data: Any) -> tuple[Columns, Columns, Columns]:
    """Of graphs, nodes and edges."""
    from torch_geometric.data import Batch, Data, HeteroData

    is_collection = isinstance(data, Batch | list) or not isinstance(data, Data | HeteroData) and len(data) > 1
    if not isinstance(data, Data | HeteroData):
        if len(data) == 0:
            raise InputError("the dataset has no graphs.")
        data = Batch.from_data_list(list(data)) if is_collection else data[0]
    if not isinstance(data, Data):
        raise InputError(f"from_pyg takes Data, or one HeteroData, but got a {type(data).__name__}.")
    if data.edge_index is None and ("adj_t" in data or "adj" in data):
        raise InputError("from_pyg takes edges as edge_index. Leave out the transform that makes them a matrix.")
    count = data.num_graphs if is_collection else 1
    edge_index = torch.zeros(2, 0, dtype=torch.int64) if data.edge_index is None else data.edge_index
    graphs: Columns = {}
    nodes: Columns = {"id": torch.arange(data.num_nodes)}
    edges: Columns = {"source": edge_index[0], "target": edge_index[1]}
    if is_collection:
        owners = data.batch[edge_index[0]]
        graphs = {"graph": torch.arange(count)}
        nodes = {"graph": data.batch, "id": torch.arange(data.num_nodes) - data.ptr[data.batch]}
        edges = {
            "graph": owners,
            "source": edge_index[0] - data.ptr[owners],
            "target": edge_index[1] - data.ptr[owners],
        }
    for key, value in data.items():
        value = torch.as_tensor(value) if hasattr(value, "__array__") and not isinstance(value, Tensor) else value
        if key in ("edge_index", "batch", "ptr", *MASKS) or not isinstance(value, Tensor | list):
            continue
        levels = [(nodes, data.num_nodes), (edges, edge_index.size(1)), (graphs, count if is_collection else -1)]
        if "edge" in key or key == "y" and is_collection:
            levels.insert(0, levels[1 if "edge" in key else 2])
        rows = len(value) if isinstance(value, list) or value.dim() > 0 else None
        table = next((table for table, size in levels if size == rows), None)
        if table is not None and (isinstance(value, Tensor) or all(isinstance(own, str) for own in value)):
            table.update(columns_of(_NAMES.get(key, key), value))
        else:
            warnings.warn(
                f'"{key}" is left out, since it has no row of numbers for each node, edge or graph.', stacklevel=3
            )
    if any(mask in data for mask in MASKS):
        nodes["split"] = parts_of(data)
    return graphs, nodes, edges


def columns_of(name: str, value: Any) -> Columns:
    if isinstance(value, list):
        return {name: value}
    value = value.detach().to_dense()
    value = value.flatten(1).squeeze(1) if value.dim() > 1 else value
    # A few columns of whole numbers are codes, as for atoms and bonds; many are counts.
    is_coded = value.dtype in (torch.int32, torch.int64) and name in ("x", "z", "edge_attr", "type")
    if is_coded and value.dim() == 1:
        return {name: value.tolist()}
    if is_coded and value.size(1) <= 32:
        return {f"{name}_{i}": own for i, own in enumerate(value.t().tolist())}
    return {name: value}


def parts_of(data: Any) -> list[str]:
    parts = [""] * data.num_nodes
    for key, part in MASKS.items():
        nodes = torch.as_tensor(data[key] if key in data else [])  # noqa: SIM401
        nodes = nodes[:, 0] if nodes.dim() > 1 else nodes  # the first of several splits
        is_mask = len(nodes) == data.num_nodes and bool((nodes <= 1).all())  # or else a list of nodes
        for node in (nodes.nonzero().flatten() if is_mask else nodes).tolist():
            parts[node] = part
    return parts


def frames_of_networkx(given: Any) -> tuple[Any, Any, Any]:
    """Dictionaries of lists, for graphs, nodes and edges. An undirected edge is listed in both directions."""
    is_collection = not hasattr(given, "nodes")
    graphs, nodes, edges = [], [], []
    for number, graph in enumerate(given if is_collection else [given]):
        key = {"graph": number} if is_collection else {}
        graphs.append({**graph.graph, **key})
        nodes += [
            {**_apart_from(attributes, "id", *key), **key, "id": str(node)}
            for node, attributes in graph.nodes(data=True)
        ]
        for source, target, attributes in graph.edges(data=True):
            edges.append(
                {
                    **_apart_from(attributes, "source", "target", *key),
                    **key,
                    "source": str(source),
                    "target": str(target),
                }
            )
            if not graph.is_directed() and source != target:
                edges.append({**edges[-1], "source": str(target), "target": str(source)})
    if not nodes:
        raise InputError("the graph has no nodes.")
    return _by_column(graphs) if is_collection else None, _by_column(nodes), _by_column(edges) if edges else None


def _apart_from(attributes: dict[Any, Any], *taken: str) -> dict[Any, Any]:
    """An attribute with the name of a key column gets an underscore after it."""
    return {f"{name}_" if name in taken else name: value for name, value in attributes.items()}


def _by_column(rows: list[dict[Any, Any]]) -> dict[str, list[Any]]:
    names = {name: None for row in rows for name in row}
    return {str(name): [_plain(row.get(name)) for row in rows] for name in names}


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else value


def edges_of_matrix(adjacency: Any) -> Columns:
    """An entry in row i and column j is an edge from i to j."""
    if not hasattr(adjacency, "tocoo") or adjacency.shape[0] != adjacency.shape[1]:
        shape = f" of the shape {adjacency.shape}" if hasattr(adjacency, "shape") else ""
        raise InputError(
            f"adjacency must be a square sparse matrix of SciPy, but got a {type(adjacency).__name__}{shape}."
        )
    entries = adjacency.tocoo(copy=True)
    entries.sum_duplicates()
    entries.eliminate_zeros()
    edges: Columns = {"source": torch.tensor(entries.row), "target": torch.tensor(entries.col)}
    if (entries.data != 1).any():
        edges["weight"] = torch.tensor(entries.data.astype("float64"))
    return edges
