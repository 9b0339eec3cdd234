"""Works out the layout of a call from the names and shapes of its arguments.

The self-check catches a wrong guess. One that could index out of range is never tried, since a GPU does not recover.
"""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from graphfit._errors import InputError
from graphfit._native import engine
from graphfit._wrap.layout import Field, Layout
from graphfit._wrap.spaces import Space
from graphfit._wrap.trees import Leaf, describe

_NODE_FEATURES = ("x", "x_dict", "pos", "z", "h")
_EXAMPLE_COUNTS = ("_num_graphs", "num_graphs", "batch_size", "size", "dim_size")


class _CannotSplit(Exception):
    pass


@dataclass(eq=False)
class _Item:
    """A leaf, with what its path says."""

    leaf: Leaf
    name: str
    type: Any  # of a heterogeneous graph's nodes or edges
    field: Field | None = None

    @property
    def value(self) -> Any:
        return self.leaf.value

    @property
    def is_tensor(self) -> bool:
        return isinstance(self.value, Tensor) and self.value.dim() > 0

    @property
    def is_index(self) -> bool:
        return self.is_tensor and self.value.dtype in (torch.int32, torch.int64)

    @property
    def is_pairs(self) -> bool:
        return self.is_index and self.value.dim() == 2 and len(self.value) == 2


@dataclass
class _Nodes:
    data: Hashable
    type: Any
    owners: Tensor
    space: Space


def find_layout(leaves: list[Leaf]) -> Layout:
    items = _items_of(leaves)
    try:
        return _Finder(items).layout()
    except _CannotSplit as reason:
        edges = [_single("edges", item.value.size(1)) for item in items if item.is_pairs and "edge" in item.name]
        nodes = [_single("nodes", len(item.value)) for item in items if item.is_tensor and item.name in _NODE_FEATURES]
        nodes = nodes[:1] if edges else []
        return Layout([Field()] * len(leaves), "example", _single("examples", 1), nodes, edges, why_whole=str(reason))


def _single(name: str, rows: int) -> Space:
    return Space(name, torch.tensor([0, rows], device="cpu"))


def _items_of(leaves: list[Leaf]) -> list[_Item]:
    types: set[Hashable] = set()
    for leaf in leaves:
        for key in leaf.path:
            if isinstance(key, tuple) and len(key) == 3:
                types.update((key, key[0], key[2]))
    items = []
    for leaf in leaves:
        path = leaf.path
        if leaf.data is not None:
            own = path[len(leaf.data) :]
            items.append(_Item(leaf, str(own[-1]), own[0] if len(own) > 1 else None))
        else:
            type_ = path[-1] if len(path) > 1 and path[-1] in types else None
            named = path[:-1] if type_ is not None else path
            items.append(_Item(leaf, next(key for key in reversed(named) if isinstance(key, str)), type_))
    return items


class _Finder:
    def __init__(self, items: list[_Item]) -> None:
        self.items = items
        self.tensors = [item for item in items if item.is_tensor]
        if not self.tensors:
            raise _CannotSplit("none of its arguments is a tensor with rows")
        for item in self.tensors:
            if item.value.layout != torch.strided or item.value.is_nested:
                raise _CannotSplit(f"{describe(item.leaf.path)} is a sparse or nested tensor")
        # Any two sequences of tokens have the shape of edges, but then so has their mask.
        is_batch_of_two = all(len(item.value) == 2 for item in self.tensors)
        self.pairs = [
            item
            for item in self.tensors
            if item.is_pairs and ("index" in item.name or "edge" in item.name or not is_batch_of_two)
        ]
        self.nodes: list[_Nodes] = []
        self.edges: list[tuple[_Item, Space]] = []
        self.others: list[Space] = []
        self.is_inferred = False

    def layout(self) -> Layout:
        vectors = self._batch_vectors()
        is_graph = bool(vectors or self.pairs or any(item.leaf.data is not None for item in self.items))
        if vectors:
            self._nodes_by(vectors)
        elif is_graph:
            self._nodes_by_component()
        else:
            self._set_count(len(self.tensors[0].value))
        for item in self.pairs:
            self._place_edges(item)
        for item in self.items:
            item.field = item.field or self._field_of(item)
            if is_graph and self.count > 1 and item.is_index and item.field.space is None:
                reason = f"{describe(item.leaf.path)} may number nodes of the whole call; a mask of nodes would do"
                raise _CannotSplit(reason)
        layout = Layout(
            [item.field or Field() for item in self.items],
            "component" if self.is_inferred else "graph" if is_graph else "row",
            self.examples,
            [nodes.space for nodes in self.nodes],
            [space for _, space in self.edges],
            self.others,
            self.is_inferred,
        )
        return layout if layout.count > 1 else layout.as_whole(f"it is one {'graph' if is_graph else 'row'}")

    def _set_count(self, count: int) -> None:
        if count == 0:
            raise _CannotSplit("it has no examples")
        self.count = count
        self.examples = Space("examples", torch.arange(count + 1, device="cpu"))

    def _add_nodes(self, item: _Item, owners: Tensor) -> Space:
        space = Space.of_owners(f"nodes of {describe(item.leaf.path)}", owners, self.count)
        self.nodes.append(_Nodes(item.leaf.data, item.type, owners, space))
        return space

    def _batch_vectors(self) -> list[_Item]:
        vectors = [item for item in self.tensors if item.is_index and item.value.dim() == 1]
        named = [item for item in vectors if "batch" in item.name and bool((item.value >= 0).all())]
        if not self.pairs:  # of points, where any vector in an argument called batch might be labels
            return [item for item in named if item.leaf.data is not None or self._names_the_batch(item)]
        if named:
            return named
        return [item for item in vectors if item.leaf.data is None and self._divides_the_graph(item.value)][:1]

    def _names_the_batch(self, item: _Item) -> bool:
        return item.leaf.path[-1] == item.name and len(self.tensors) > 1 and bool((item.value.diff() >= 0).all())

    def _divides_the_graph(self, vector: Tensor) -> bool:
        edges = self.pairs[0].value
        if len(vector) == 0 or edges.numel() == 0 or vector[0] != 0 or vector[-1] == 0 or edges.max() >= len(vector):
            return False
        steps = vector.diff()
        return bool(((steps == 0) | (steps == 1)).all()) and torch.equal(vector[edges[0]], vector[edges[1]])

    def _nodes_by(self, vectors: list[_Item]) -> None:
        stated = [item.value for item in self.items if item.name == "_num_graphs"]
        self._set_count(max([*stated, *(int(item.value.max()) + 1 for item in vectors if len(item.value))], default=0))
        for item in sorted(vectors, key=lambda item: item.name != "batch"):
            space = self._add_nodes(item, item.value.to("cpu", torch.int64))
            item.field = Field("rows", space, targets=(self.examples,))

    def _nodes_by_component(self) -> None:
        """Without a batch vector, whatever no edge joins may run apart."""
        features: dict[Hashable, _Item] = {}
        for item in sorted(self.tensors, key=lambda item: item.name not in _NODE_FEATURES):
            if item not in self.pairs and not isinstance(item.type, tuple) and "edge" not in item.name:
                features.setdefault(item.type, item)
        if len(features) > 1:
            features.pop(None, None)
        starts, total = {}, 0
        for type_, item in features.items():
            starts[type_], total = total, total + len(item.value)
        joined = []
        for item in self.pairs:
            ends = [starts.get(type_) for type_ in _end_types(item)]
            if None in ends:
                raise _CannotSplit(f"no argument has a row for each node of {describe(item.leaf.path)}")
            pairs = item.value.cpu()
            joined.append(pairs + pairs.new_tensor(ends).unsqueeze(1) if any(ends) else pairs)
        labels = torch.zeros(total, dtype=torch.int64, device="cpu")
        try:
            if joined:
                labels = engine.label_components(joined[0] if len(joined) == 1 else torch.cat(joined, dim=1), total)
        except InputError:
            raise _CannotSplit("no argument has a row for each node") from None
        if total == 0 or 2 * int(labels.bincount().max()) > total:
            labels.zero_()  # little would be gained by running the rest apart
        self._set_count(int(labels.max()) + 1 if total else 0)
        self.is_inferred = self.count > 1
        for type_, item in features.items():
            self._add_nodes(item, labels[starts[type_] : starts[type_] + len(item.value)])

    def _ends(self, item: _Item) -> Iterator[tuple[_Nodes, _Nodes]]:
        sources, targets = (
            [nodes for nodes in self.nodes if nodes.type == type_ and item.leaf.data in (None, nodes.data)]
            for type_ in _end_types(item)
        )
        ends = [(source, target) for source in sources for target in targets]
        # Of edge_index_s and edge_index_t, each goes with the batch vector that is named alike.
        suffix = item.name.rpartition("index")[2]
        return iter(sorted(ends, key=lambda pair: (pair[0] is not pair[1], suffix not in pair[0].space.name)))

    def _place_edges(self, item: _Item) -> None:
        name = f"columns of {describe(item.leaf.path)}"
        if self.count == 1:
            self.edges.append((item, _single(name, item.value.size(1))))
            item.field = Field("rows", self.edges[-1][1], 1)
            return
        pairs = item.value.cpu()
        for source, target in self._ends(item):
            try:
                owners = source.owners.index_select(0, pairs[0])
                if not torch.equal(owners, target.owners.index_select(0, pairs[1])):
                    continue
            except (IndexError, RuntimeError) as error:
                if engine.says_out_of_memory(str(error)):
                    raise
                continue
            self.edges.append((item, Space.of_owners(name, owners, self.count)))
            item.field = Field("rows", self.edges[-1][1], 1, (source.space, target.space))
            return
        item.field = self._as_collated(item)
        if item.field is None and "index" in item.name:
            raise _CannotSplit(f"{describe(item.leaf.path)} joins nodes of different graphs")

    def _spaces_for(self, item: _Item) -> list[Space]:
        """Those that its rows could be, the likeliest first."""

        def is_beside(data: Hashable, type_: Any) -> bool:
            return item.type == type_ and item.leaf.data in (None, data)

        nodes = [nodes.space for nodes in self.nodes if is_beside(nodes.data, nodes.type)]
        edges = [space for pairs, space in self.edges if is_beside(pairs.leaf.data, pairs.type)]
        edges.sort(key=lambda space: ("label" in space.name) != ("label" in item.name))
        rows = edges + nodes if "edge" in item.name else nodes + edges
        return rows if self.is_inferred else [*rows, self.examples]

    def _record(self, item: _Item, name: str) -> Any:
        """What PyG noted of an attribute when it collated the batch."""
        if item.leaf.data is None:
            return None
        noted = next((own.value for own in self.items if own.name == name and own.leaf.data == item.leaf.data), None)
        for key in item.leaf.path[len(item.leaf.data) :]:
            noted = noted.get(key) if isinstance(noted, dict) else None
        return noted.cpu() if isinstance(noted, Tensor) else None

    def _as_collated(self, item: _Item) -> Field | None:
        """None if the attribute has changed since, or came later."""
        offsets = self._record(item, "_slice_dict")
        if offsets is None or len(offsets) != self.count + 1:
            return None
        dims = (item.value.dim() - 1, 0) if "index" in item.name or item.name == "face" else (0, item.value.dim() - 1)
        dim = next((dim for dim in dims if item.value.size(dim) == offsets[-1]), None)
        if dim is None:
            return None
        space = next(
            (own for own in [*self._spaces_for(item), *self.others] if torch.equal(own.offsets, offsets)), None
        )
        if space is None:
            space = Space(f"rows of {describe(item.leaf.path)}", offsets)
            self.others.append(space)
        starts = self._record(item, "_inc_dict")
        if starts is None or not starts.any():
            return Field("rows", space, dim)
        # The last graph's rows end nowhere that matters, since no graph follows it in any pack.
        columns = starts.reshape(self.count, -1).t()
        return Field("rows", space, dim, tuple(Space("", torch.cat([own, own[-1:]])) for own in columns))

    def _field_of(self, item: _Item) -> Field:
        value, name = item.value, item.name
        if name in ("_slice_dict", "_inc_dict"):
            return Field("cumulative", self.examples)
        if isinstance(value, list):
            return Field("list", self.examples) if len(value) == self.count and not self.is_inferred else Field()
        if isinstance(value, int):
            spaces = self._spaces_for(item) if name == "num_nodes" else [self.examples] * (name in _EXAMPLE_COUNTS)
            return next((Field("count", space) for space in spaces if space.total == value), Field())
        if not item.is_tensor:
            return Field()
        if name.endswith("ptr") and item.is_index and value.shape == (self.count + 1,):
            return Field("cumulative", self.examples)
        if collated := self._as_collated(item):
            return collated
        if "mask" in name and _is_causal(value):
            return Field()
        for dim in range(min(value.dim(), 2)):  # a recurrent layer's state has the batch second
            for space in self._spaces_for(item):
                if value.size(dim) == space.total and (dim == 0 or value.dim() > 2):
                    return Field("rows", space, dim)
        return Field()


def _end_types(pairs: _Item) -> tuple[Any, Any]:
    return (pairs.type[0], pairs.type[2]) if isinstance(pairs.type, tuple) else (None, None)


def _is_causal(mask: Tensor) -> bool:
    """Its rows are positions, even where those are as many as the examples."""
    if mask.dim() != 2 or mask.size(0) != mask.size(1) or len(mask) < 3:
        return False
    return bool(torch.equal(mask == mask[0, 0], torch.ones_like(mask, dtype=torch.bool).tril()))
