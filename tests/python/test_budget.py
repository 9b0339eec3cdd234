"""Budgets are kept, failures are retried, and `plan` tells the truth."""

import copy
import gc
import weakref

import pytest
import torch
from models import Forecaster, MessageNetwork, OnBatch
from support import Function, assert_close, compare, random_batch, random_graph, random_graphs, run_python
from torch import nn
from torch_geometric import nn as pyg
from torch_geometric.data import Batch

import graphfit as gf

MIB = 2**20


@pytest.mark.parametrize("share", [2, 4, 8])
@pytest.mark.parametrize("make", [lambda: OnBatch(width=64), lambda: MessageNetwork(16)])
def test_a_share_of_the_whole_calls_memory_is_enough(make, share):
    model, data = make(), random_batch(120, 100)
    budget = gf.plan(model, data).whole_bytes // share
    wrapped = compare(model, lambda m: m(data), budget=budget)
    wrapped(random_batch(120, 100)).sum().backward()
    step = wrapped.last_step
    assert step.retries == 0 and share <= step.packs <= 2 * share
    assert budget / 2 < step.peak_bytes <= budget


def test_a_call_that_fits_runs_once_and_whole():
    data, calls = random_batch(), []
    model = gf.wrap(OnBatch(), "64MiB")
    model.head.register_forward_hook(lambda *_: calls.append(1))
    out = model(data)
    after_forward = model.last_step.peak_bytes
    out.sum().backward()
    assert (len(calls), model.last_step.packs, model.last_step.retries) == (1, 1, 0)
    assert 0 < after_forward < model.last_step.peak_bytes


def test_a_call_that_only_just_fits_is_not_split():
    model, data = OnBatch(width=64), random_batch(120, 100)
    whole = gf.plan(model, data).whole_bytes
    step = compare(model, lambda m: m(data), budget=whole * 1.2).last_step
    assert step.packs == 1 and step.peak_bytes == pytest.approx(whole, rel=0.1)


def test_each_length_of_a_plain_batch_has_its_own_cost():
    model = gf.wrap(Forecaster(32), "8MiB")
    packs = []
    for length in (10, 40, 10):
        model(torch.randn(600, length, 2)).sum().backward()
        packs.append(model.last_step.packs)
        assert model.last_step.peak_bytes <= 8 * MIB
    assert 1 < packs[0] == packs[2] < packs[1] / 3


def test_second_derivatives_are_learned_and_then_kept_inside():
    model = gf.wrap(
        nn.Sequential(nn.Linear(3, 256), nn.Tanh(), nn.Linear(256, 256), nn.Tanh(), nn.Linear(256, 1)), "8MiB"
    )
    x = torch.randn(3000, 3, requires_grad=True)
    for _ in range(2):
        torch.autograd.grad(model(x)[:, 0].sum(), x, create_graph=True)[0].square().sum().backward()
    assert model.last_step.retries == 0 and model.last_step.peak_bytes <= 8 * MIB


class Fragile(torch.autograd.Function):
    """Runs out of memory on more than so many rows."""

    @staticmethod
    def forward(ctx, x, most_forward, most_backward):
        ctx.most = most_backward
        if len(x) > most_forward:
            raise torch.OutOfMemoryError("CUDA out of memory.")
        return x.clone()

    @staticmethod
    def backward(ctx, gradient):
        if len(gradient) > ctx.most():
            raise RuntimeError("CUBLAS_STATUS_ALLOC_FAILED")
        return gradient, None, None


def fragile_model(most_forward=10**9, most_backward=lambda: 10**9, dropout=0.0):
    def body(self, x):
        return self.last(Fragile.apply(self.first(x), self.most_forward, self.most_backward))

    first = nn.Sequential(nn.Linear(4, 300), nn.BatchNorm1d(300), nn.Dropout(dropout))
    return Function(body, first=first, last=nn.Linear(300, 2), most_forward=most_forward, most_backward=most_backward)


@pytest.mark.parametrize(
    ("limits", "options"), [({"most_forward": 20}, {}), ({"most_backward": lambda: 20}, {"max_rows": 50})]
)
def test_a_failed_allocation_is_retried_in_smaller_packs(limits, options):
    x, bare = torch.randn(100, 4), fragile_model()
    model = gf.wrap(fragile_model(**limits), **options)
    model.load_state_dict(bare.state_dict())
    for own in (model, bare):
        own(x).square().sum().backward()
    assert model.last_step.retries > 0 and model.last_step.packs >= 5
    assert_close(
        [[own.grad for own in model.parameters()], *model.buffers()],
        [[own.grad for own in bare.parameters()], *bare.buffers()],
    )
    model(x).sum().backward()
    assert model.last_step.retries == 0


def test_after_a_failure_in_backward_dropout_keeps_its_masks():
    x, gradients = torch.randn(100, 4), []
    for failures in ([], [0]):
        torch.manual_seed(0)
        limits = []
        bare = fragile_model(most_backward=lambda own=limits: own.pop() if own else 100, dropout=0.5)
        model = gf.wrap(bare, max_rows=50)
        loss = model(x).square().sum()
        limits += failures
        loss.backward()
        gradients.append([own.grad for own in model.parameters()])
    assert model.last_step.retries == 1
    assert_close(*gradients, 0)


def with_one_giant():
    graphs = random_graphs(30)
    graphs[17] = random_graph(3000, 9000)
    return Batch.from_data_list(graphs)


@pytest.mark.parametrize("make", [lambda: OnBatch(width=64), MessageNetwork])
def test_the_smallest_budget_works_and_less_is_refused_by_name(make):
    model, data = make(), with_one_giant()
    least = gf.plan(model, data).min_budget_bytes
    assert compare(model, lambda m: m(data), budget=least).last_step.peak_bytes <= least
    before = copy.deepcopy(model.state_dict())
    with pytest.raises(gf.DoesNotFit, match=r"graph 17 of this call \(3000 nodes, 9000 edges\)(?s:.*)Raise the budget"):
        gf.wrap(model, least * 0.8)(data)
    assert_close(model.state_dict(), before, 0)
    assert torch.ones(4 * least // 8).sum() > 0  # the cap has gone


def test_the_smallest_budget_of_a_plain_batch_holds_one_row():
    model, windows = Forecaster(64), torch.randn(6, 300, 2)
    least = gf.plan(model, windows).min_budget_bytes
    step = compare(model, lambda m: m(windows), budget=least).last_step
    assert step.packs == 6 and step.exact


def test_what_cannot_be_split_says_why():
    with pytest.raises(
        gf.DoesNotFit, match="the call does not fit the budget of 1.00 MiB.\nIt cannot be split, since it is one row"
    ):
        gf.wrap(nn.Linear(4, 4), "1MiB")(torch.randn(1, 100_000, 4))
    with pytest.raises(gf.DoesNotFit, match="outputs and gradients take"):
        gf.wrap(nn.Linear(4, 400), "2MiB")(torch.randn(1000, 4))
    with pytest.raises(gf.DoesNotFit, match=r"graph 17 .* exceeds max_nodes \(100\).\nRaise max_nodes to 3000"):
        gf.wrap(OnBatch(), max_nodes=100)(with_one_giant())


def test_plan_says_where_the_bytes_go_and_changes_nothing():
    model = nn.Sequential(nn.Linear(8, 512), nn.BatchNorm1d(512), nn.Dropout(), nn.Linear(512, 2))
    x, before = torch.randn(2048, 8), copy.deepcopy(model.state_dict())
    seeds = torch.get_rng_state()
    plan = gf.plan(gf.wrap(model, "1MiB"), x)
    assert [own.kept / MIB for own in plan.modules] == pytest.approx([8, 8, 16, 0], abs=0.1)
    assert str(plan).splitlines()[1].split() == ["0", "Linear", "8.00", "MiB", "8.00", "MiB"]
    assert "Smallest budget" in str(plan)
    assert_close([model.state_dict(), torch.get_rng_state()], [before, seeds], 0)
    assert all(own.grad is None for own in model.parameters())


@pytest.mark.parametrize("options", [{}, {"max_rows": 4}])
def test_a_step_holds_nothing_once_it_is_over(options):
    model = gf.wrap(Function(lambda self, data: self.conv(data.x, data.edge_index), conv=pyg.GATConv(6, 4)), **options)
    model(random_batch()).sum().backward()
    gc.disable()
    try:
        data = random_batch()
        tensors = [weakref.ref(data.x), weakref.ref(data.edge_index)]
        loss = model(data).sum()
        loss.backward()
        del data
        assert [own() for own in tensors] == [None, None]
    finally:
        gc.enable()


GROWTH = """
import re, sys, torch, graphfit as gf
def status(key): return int(re.search(key + r":\\s+(\\d+)", open("/proc/self/status").read())[1]) << 10
from torch import nn
model = nn.Sequential(nn.Linear(8, 512), nn.BatchNorm1d(512), nn.Tanh(), nn.Linear(512, 1))
x = torch.randn(60_000, 8)
model(x[:9]).sum().backward(torch.ones(()))
model = gf.wrap(model, int(sys.argv[1]))
before = status("VmRSS")
for _ in range(2): model(x).square().sum().backward()
print(status("VmHWM") - before)
"""


def test_the_process_grows_by_no_more_than_the_budget():
    budget = 48 * MIB  # bare, it takes about ten times that
    assert budget / 2 < int(run_python(GROWTH, budget).stdout) <= 1.1 * budget + 32 * MIB
