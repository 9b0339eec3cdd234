"""Arguments and results as flat lists of leaves, and back."""

import copy
import dataclasses
import sys
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from torch import Tensor

# What PyG keeps beside the attributes of a batch, to take it apart again.
BOOKKEEPING = ("_num_graphs", "_num_nodes", "_slice_dict", "_inc_dict")

_Build = Callable[[Iterator[Any]], Any]


class Leaf(NamedTuple):
    path: tuple[Hashable, ...]
    value: Any
    data: tuple[Hashable, ...] | None = None  # the path of the PyG object that holds it


def describe(path: tuple[Hashable, ...]) -> str:
    return str(path[0]) + "".join(f"[{key!r}]" for key in path[1:])


def flatten(tree: Any, path: tuple[Hashable, ...] = ()) -> tuple[list[Leaf], Callable[[Iterable[Any]], Any]]:
    """The leaves, and a function that builds the same tree around other values. That holds on to none of them."""
    leaves: list[Leaf] = []
    build = _descend(Leaf(path, tree), leaves)
    return leaves, lambda values: build(iter(values))


def _descend(node: Leaf, leaves: list[Leaf]) -> _Build:
    path, tree, data = node
    kind = type(tree)
    if isinstance(tree, Tensor) or tree is None:
        pass
    elif is_pyg_data(tree):
        return _descend_into_data(node, leaves)
    elif isinstance(tree, Mapping) or (dataclasses.is_dataclass(tree) and not isinstance(tree, type)):
        items = tree if isinstance(tree, Mapping) else _fields_of(tree)
        builds = {key: _descend(Leaf((*path, key), value, data), leaves) for key, value in items.items()}
        if dataclasses.is_dataclass(kind):
            return lambda values: kind(**{key: build(values) for key, build in builds.items()})
        make = dict if kind is defaultdict else kind
        return lambda values: make({key: build(values) for key, build in builds.items()})
    elif isinstance(tree, tuple | list) and not _is_list_by_example(node):
        parts = [_descend(Leaf((*path, index), value, data), leaves) for index, value in enumerate(tree)]
        make = getattr(kind, "_make", kind)
        return lambda values: make([build(values) for build in parts])
    leaves.append(node)
    return next


def _fields_of(instance: Any) -> dict[str, Any]:
    return {field.name: getattr(instance, field.name) for field in dataclasses.fields(instance) if field.init}


def _is_list_by_example(node: Leaf) -> bool:
    """Such as the SMILES of a batch, or the lengths of its sequences."""
    if not isinstance(node.value, list):
        return False
    return node.data is not None or all(isinstance(item, str | int | float) for item in node.value)


def is_pyg_data(tree: Any) -> bool:
    pyg = sys.modules.get("torch_geometric.data.data")
    return pyg is not None and isinstance(tree, pyg.BaseData)


def _descend_into_data(node: Leaf, leaves: list[Leaf]) -> _Build:
    shell = copy.copy(node.value)
    stores = []
    for store in shell.stores:
        path = node.path if store._key is None else (*node.path, store._key)
        builds = {key: _descend(Leaf((*path, key), value, node.path), leaves) for key, value in store.items()}
        books = [key for key in BOOKKEEPING if key in vars(store)]
        leaves.extend(Leaf((*path, key), vars(store)[key], node.path) for key in books)
        stores.append((builds, books))
        store._mapping.clear()

    def build(values: Iterator[Any]) -> Any:
        data = copy.copy(shell)
        for store, (builds, books) in zip(data.stores, stores, strict=True):
            store._mapping.update({key: build(values) for key, build in builds.items()})
            vars(store).update({key: next(values) for key in books})
        return data

    return build
