"""The kernels against plain PyTorch, on a bipartite graph whose edges come in any order."""

import math

import pytest
import torch
import torch.nn.functional as F
from support import assert_close
from torch_geometric.utils import scatter, softmax

import graphfit as gf
from graphfit import ops

SOURCES, EDGES = 9, 40


def attended(scores, values, i, targets):
    return scatter(softmax(scores, i, num_nodes=targets).unsqueeze(-1) * values, i, dim_size=targets)


def cases(graph, j, i):
    """By name: the shapes of the inputs, the op, and its definition."""
    n, s, e = graph.num_targets, SOURCES, EDGES
    return {
        "spmm": (
            [(s, 3), (e,)],
            lambda x, w: ops.spmm(graph, x, "mean", w),
            lambda x, w: scatter(x[j] * w[:, None], i, 0, n, "mean"),
        ),
        "gather_source": ([(s, 3)], lambda x: ops.gather_source(graph, x), lambda x: x[j]),
        "gather_target": ([(n, 3)], lambda x: ops.gather_target(graph, x), lambda x: x[i]),
        "aggregate": ([(e, 3)], lambda m: ops.aggregate(graph, m, "max"), lambda m: scatter(m, i, 0, n, "max")),
        "sum_messages": (
            [(s, 3), (e, 3)],
            lambda x, m: ops.sum_messages(graph, x, m, "multiply"),
            lambda x, m: scatter(x[j] * m, i, 0, n),
        ),
        "sddmm": ([(n, 2, 3), (s, 2, 3)], lambda a, b: ops.sddmm(graph, a, b), lambda a, b: (a[i] * b[j]).sum(-1)),
        "edge_softmax": ([(e, 2)], lambda x: ops.edge_softmax(graph, x), lambda x: softmax(x, i, num_nodes=n)),
        "gat_attention": (
            [(n, 2), (s, 2), (s, 2, 3), (e, 2)],
            lambda a, b, v, m: ops.gat_attention(graph, a, b, v, edge=m, negative_slope=0.3),
            lambda a, b, v, m: attended(F.leaky_relu(a[i] + b[j] + m, 0.3), v[j], i, n),
        ),
        "gatv2_attention": (
            [(n, 2, 3), (s, 2, 3), (2, 3)],
            lambda a, b, w: ops.gatv2_attention(graph, a, b, w),
            lambda a, b, w: attended((F.leaky_relu(a[i] + b[j], 0.2) * w).sum(-1), b[j], i, n),
        ),
        "dot_attention": (
            [(n, 2, 3), (s, 2, 3), (s, 2, 3), (e, 2, 3)],
            lambda q, k, v, m: ops.dot_attention(graph, q, k, v, edge=m),
            lambda q, k, v, m: attended((q[i] * (k[j] + m)).sum(-1) / math.sqrt(3), v[j] + m, i, n),
        ),
        "linear_cross_entropy": (
            [(e, 3), (s, 3), (s,)],
            lambda x, w, b: ops.linear_cross_entropy(x, w, b, j),
            lambda x, w, b: F.cross_entropy(F.linear(x, w, b), j, reduction="none"),
        ),
    }


@pytest.mark.parametrize("targets", [5, SOURCES, 14])
@pytest.mark.parametrize("name", sorted(set(ops.__all__) - {"Graph"}))
def test_values_and_gradients(name, targets):
    j, i = torch.randint(SOURCES, (EDGES,)), torch.randint(1, targets, (EDGES,))
    shapes, op, definition = cases(ops.Graph(torch.stack([j, i]), (SOURCES, targets)), j, i)[name]
    inputs = [torch.randn(shape, requires_grad=True) for shape in shapes]
    found, expected = op(*inputs), definition(*inputs)
    gradient = torch.randn_like(expected)
    assert_close(
        [found, torch.autograd.grad(found, inputs, gradient)],
        [expected, torch.autograd.grad(expected, inputs, gradient)],
    )


def test_attention_dropout_follows_torchs_seed():
    graph, x = ops.Graph(torch.randint(9, (2, 60)), 9), torch.randn(9, 1, 2)
    results = []
    for seed in (1, 1, 2):
        torch.manual_seed(seed)
        results.append(ops.dot_attention(graph, x, x, x, dropout=0.5))
    assert torch.equal(results[0], results[1]) and not torch.equal(results[0], results[2])


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda _: ops.Graph(torch.tensor([[0], [3]]), 3), "names the target 3, but there are 3"),
        (lambda _: ops.Graph(torch.tensor([[-1], [0]]), 3), "names the source -1"),
        (lambda _: ops.Graph(torch.zeros(5, 2, dtype=torch.long), 3), r"\[2, edges\], but got Long \[5, 2\]"),
        (lambda graph: ops.spmm(graph, torch.ones(4, 2)), "x needs a row for each of the 3 sources"),
        (lambda graph: ops.spmm(graph, torch.ones(3, 2), "median"), "one of sum, mean, max, min"),
        (lambda graph: ops.edge_softmax(graph, torch.ones(3)), "scores needs a row for each of the 2 edges"),
    ],
)
def test_bad_input_is_named(call, words):
    with pytest.raises(gf.InputError, match=words):
        call(ops.Graph(torch.tensor([[0, 1], [2, 0]]), 3))
