"""PyG's layers on one graph, on graphfit's kernels or over ranges of nodes, against PyG's own path."""

import pytest
import torch
from support import Function, compare, random_graph
from torch import nn
from torch_geometric import nn as pyg
from torch_geometric.utils import softmax

import graphfit as gf

# Each with what it takes after the edges.
ON_KERNELS = [
    (lambda: pyg.GCNConv(6, 5), None),
    (lambda: pyg.GCNConv(6, 5, improved=True), "weight"),
    (lambda: pyg.GCNConv(6, 5, normalize=False, bias=False, cached=True), "weight"),
    (lambda: pyg.SAGEConv(6, 5), None),
    (lambda: pyg.SAGEConv(6, 5, aggr="sum", project=True, normalize=True, root_weight=False), None),
    (lambda: pyg.GINConv(nn.Linear(6, 5), train_eps=True), None),
    (lambda: pyg.GINEConv(nn.Linear(6, 5), edge_dim=3), "features"),
    (lambda: pyg.GATConv(6, 4, heads=3), None),
    (lambda: pyg.GATConv(6, 4, heads=3, bias=False, add_self_loops=False, negative_slope=0.1), None),
    (lambda: pyg.GATConv(6, 4, heads=2, concat=False, edge_dim=3, residual=True), "features"),
    (lambda: pyg.GATConv(6, 4, edge_dim=1, fill_value=0.5), "weight"),
    (lambda: pyg.GATv2Conv(6, 4, heads=3, share_weights=True), None),
    (lambda: pyg.GATv2Conv(6, 4, heads=2, concat=False, edge_dim=3), "features"),
    (lambda: pyg.TransformerConv(6, 4, heads=3, beta=True), None),
    (lambda: pyg.TransformerConv(6, 4, heads=2, edge_dim=3, root_weight=False), "features"),
]


def one_graph(extra, edges=700):
    graph = random_graph(50, edges)
    graph.edge_index[1].clamp_(min=2)  # two nodes get no message
    graph.edge_index[1, : edges // 3] = 7
    extras = {None: (), "weight": (torch.rand(edges) + 0.1,), "features": (graph.edge_attr,)}[extra]
    return graph.x, graph.edge_index, extras


def with_input_gradients(x, edge_index, extras, create_graph=False):
    def step(model):
        inputs = [own.clone().requires_grad_() for own in (x, *extras)]
        out = model(inputs[0], edge_index, *inputs[1:])
        out = out.tanh() if isinstance(model, pyg.EdgeConv) else out.tanh_()  # in place wherever PyG allows it
        return out, torch.autograd.grad(out.square().sum(), inputs, retain_graph=True, create_graph=create_graph)

    return step


@pytest.mark.parametrize("create_graph", [False, True])
@pytest.mark.parametrize(("make", "extra"), ON_KERNELS)
def test_on_kernels(make, extra, create_graph):
    assert compare(make(), with_input_gradients(*one_graph(extra), create_graph)).last_step.replaced == [""]


@pytest.mark.parametrize("sizes", [(30, 12), (12, 30)])
@pytest.mark.parametrize(
    "make",
    [
        lambda: pyg.SAGEConv((6, 4), 5),
        lambda: pyg.GATConv((6, 4), 5, heads=2),
        lambda: pyg.GATv2Conv((6, 4), 5, add_self_loops=False),
        lambda: pyg.TransformerConv((6, 4), 5),
        lambda: pyg.GraphConv((6, 4), 5, aggr="max"),
    ],
)
def test_bipartite(make, sizes):
    x = torch.randn(sizes[0], 6), torch.randn(sizes[1], 4)
    edge_index = torch.stack([torch.randint(size, (200,)) for size in sizes])
    step = compare(make(), lambda m: m(x, edge_index), max_edges=50).last_step
    assert step.replaced + step.in_ranges == [""]


class Louder(pyg.SAGEConv):
    def message(self, x_j):
        return 2 * x_j


def hooked():
    conv = pyg.SAGEConv(6, 5)
    conv.register_message_forward_hook(lambda _, __, messages: messages.tanh())
    return conv


@pytest.mark.parametrize(
    ("make", "options"),
    [
        (lambda: pyg.SAGEConv(6, 5, aggr="max"), {}),
        (lambda: pyg.GCNConv(6, 5, flow="target_to_source"), {}),
        (lambda: pyg.GATConv(6, 5), {"return_attention_weights": True}),
        (lambda: pyg.TransformerConv(6, 5), {"return_attention_weights": True}),
        (lambda: Louder(6, 5), {}),
        (hooked, {}),
    ],
)
def test_options_that_would_differ_keep_pygs_path(make, options):
    x, edge_index, _ = one_graph(None)
    assert compare(make(), lambda m: m(x, edge_index, **options)).last_step.replaced == []


def test_kernels_can_be_turned_off_and_no_edges_need_none():
    x, edge_index, _ = one_graph(None)
    assert compare(pyg.GATConv(6, 5), lambda m: m(x, edge_index), kernels=False).last_step.replaced == []
    compare(pyg.GATConv(6, 5, add_self_loops=False, residual=True), lambda m: m(x, edge_index[:, :0]))


class Custom(pyg.MessagePassing):
    """Written in the old style, with a softmax, a lookup by node and an update."""

    def __init__(self, **options):
        super().__init__(aggr="add", **options)
        self.score = nn.Linear(12, 1)

    def forward(self, x, edge_index):
        return self.propagate(edge_index, x=x, table=x.sum(1, keepdim=True), scale=0.5)

    def message(self, x_i, x_j, edge_index_i, edge_index_j, size_i, table, scale):
        weights = softmax(self.score(torch.cat([x_i, x_j], 1)), edge_index_i, num_nodes=size_i)
        return scale * weights * x_j * table[edge_index_j]

    def update(self, summed, x):
        return summed + x


@pytest.mark.parametrize(
    ("make", "extra"),
    [
        (lambda: pyg.EdgeConv(pyg.MLP([12, 8, 5], norm=None)), None),
        (lambda: pyg.EdgeConv(pyg.MLP([12, 8, 8, 5])), None),
        (lambda: pyg.NNConv(6, 5, nn.Linear(3, 30), aggr="mean"), "features"),
        (lambda: pyg.CGConv(6, 3, batch_norm=True), "features"),
        (lambda: pyg.PNAConv(6, 4, ["mean", "max", "std"], ["amplification"], torch.arange(9), edge_dim=3), "features"),
        (lambda: pyg.GENConv(6, 5, learn_t=True), None),
        (lambda: pyg.ChebConv(6, 5, K=3), None),
        (lambda: pyg.GATConv(6, 4, heads=2, aggr="mean"), None),
        (Custom, None),
        (lambda: Custom(flow="target_to_source"), None),
    ],
)
def test_in_ranges(make, extra):
    assert compare(make(), with_input_gradients(*one_graph(extra)), max_edges=90).last_step.in_ranges == [""]


def test_ranges_have_a_second_derivative():
    step = with_input_gradients(*one_graph(None), create_graph=True)
    assert compare(Custom(), step, max_edges=90).last_step.in_ranges == [""]


class OverAllEdges(Custom):
    def message(self, x_j):
        return x_j * self.score(x_j.repeat(1, 2)).softmax(0)


def test_a_layer_that_mixes_the_edges_of_different_nodes_keeps_pygs_path():
    assert compare(OverAllEdges(), with_input_gradients(*one_graph(None)), max_edges=90).last_step.in_ranges == []


def test_a_budget_brings_ranges_when_the_edges_do_not_fit():
    graph = random_graph(2000, 100_000)
    model = Function(lambda self, data: self.conv(data.x, data.edge_index), conv=pyg.EdgeConv(pyg.MLP([12, 32, 8])))
    plan = gf.plan(model, graph)
    assert plan.min_budget_bytes < plan.whole_bytes / 10
    for budget in (plan.whole_bytes // 4, plan.min_budget_bytes):
        step = compare(model, lambda m: m(graph), budget=budget).last_step
        assert step.in_ranges == ["conv"] and step.peak_bytes <= budget
    with pytest.raises(gf.DoesNotFit, match=r"the call \(2000 nodes, 100000 edges\)"):
        gf.wrap(model, plan.min_budget_bytes * 0.4)(graph)
