"""Random data, and the comparison of a wrapped model with its bare twin."""

import copy
import subprocess
import sys
from collections.abc import Mapping

import torch
from torch import nn
from torch_geometric.data import Batch, Data, HeteroData

import graphfit as gf


def random_graph(nodes, edges, features=6, edge_features=3):
    return Data(
        x=torch.randn(nodes, features),
        edge_index=torch.randint(nodes, (2, edges)),
        edge_attr=torch.randn(edges, edge_features),
        y=torch.randint(3, (1,)),
    )


def random_graphs(count=24, largest=20):
    sizes = torch.randint(3, largest, (count,)).tolist()
    return [random_graph(nodes, int(torch.randint(nodes, 4 * nodes, ()))) for nodes in sizes]


def random_batch(count=24, largest=20):
    return Batch.from_data_list(random_graphs(count, largest))


def typed_batch(count=16):
    graphs = []
    for _ in range(count):
        authors, papers = torch.randint(2, 9, (2,)).tolist()
        graph = HeteroData()
        graph["author"].x, graph["paper"].x = torch.randn(authors, 4), torch.randn(papers, 6)
        writes = torch.stack([torch.randint(authors, (2 * papers,)), torch.randint(papers, (2 * papers,))])
        graph["author", "writes", "paper"].edge_index = writes
        graph["paper", "by", "author"].edge_index = writes.flip(0)
        graph["paper", "cites", "paper"].edge_index = torch.randint(papers, (2, papers + 1))
        graphs.append(graph)
    return Batch.from_data_list(graphs)


def tensors_in(tree):
    if isinstance(tree, torch.Tensor):
        return [tree]
    if isinstance(tree, Mapping):
        tree = list(tree.values())
    return [tensor for item in tree for tensor in tensors_in(item)] if isinstance(tree, tuple | list) else []


def any_loss(result):
    """It couples all rows, and weighs each element differently, so that a misplaced row shows."""
    reals = [own for own in tensors_in(result) if own.is_floating_point()]
    return sum((own.flatten() * torch.arange(1, own.numel() + 1).cos()).sum().square() / own.numel() for own in reals)


def assert_close(found, expected, tolerance=1e-9):
    found, expected = tensors_in(found), tensors_in(expected)
    assert [(own.shape, own.dtype) for own in found] == [(own.shape, own.dtype) for own in expected]
    scale = max((float(own.detach().to_dense().abs().max()) for own in expected if own.numel()), default=0)
    for ours, theirs in zip(found, expected, strict=True):
        torch.testing.assert_close(ours.to_dense(), theirs.to_dense(), rtol=0, atol=tolerance * scale)


def assert_same_state(wrapped, bare, tolerance=1e-9):
    found, expected = ([own.grad for own in model.parameters()] for model in (wrapped, bare))
    assert [own is None for own in found] == [own is None for own in expected]
    assert any(own is not None and own.any() for own in expected)
    assert_close(found, expected, tolerance)
    for ours, theirs in zip(wrapped.buffers(), bare.buffers(), strict=True):
        assert_close(ours, theirs, tolerance)


def compare(model, step, loss=any_loss, tolerance=1e-9, **options):
    """Runs `step(model)` and its backward bare and wrapped, and returns the wrapped model."""
    wrapped = gf.wrap(copy.deepcopy(model), **options)
    results = []
    for own in (wrapped, model):
        own.zero_grad()
        results.append(step(own))
        loss(results[-1]).backward()
    assert type(results[0]) is type(results[1])
    assert_close(*results, tolerance)
    assert_same_state(wrapped, model, tolerance)
    return wrapped


class Function(nn.Module):
    """A model whose forward is `body(self, ...)`, with the given parts."""

    def __init__(self, body, **parts):
        super().__init__()
        self.body = body
        for name, part in parts.items():
            setattr(self, name, part)

    def forward(self, *args, **kwargs):
        return self.body(self, *args, **kwargs)


def run_python(code, *arguments):
    return subprocess.run([sys.executable, "-c", code, *map(str, arguments)], capture_output=True, text=True)
