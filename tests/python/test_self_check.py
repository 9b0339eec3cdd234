"""A model whose result would change is refused by name, and only if it has to be split."""

import pytest
import torch
from models import GIN
from support import Function, compare, random_batch, random_graph
from torch import nn
from torch.utils.checkpoint import checkpoint
from torch_geometric import nn as pyg
from torch_geometric.data import Batch

import graphfit as gf


class Center(nn.Module):
    def forward(self, x):
        return x - x.mean(0) if self.training else x


def refusal(model, *arguments):
    with pytest.raises(gf.InputError) as caught:
        gf.wrap(model, max_rows=4)(*arguments)
    return str(caught.value)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_subtracting_the_batchs_mean(dtype):
    torch.set_default_dtype(dtype)
    inner = nn.Sequential(nn.Dropout(), nn.BatchNorm1d(8), nn.Tanh(), Center(), nn.Linear(8, 8))
    model, x = nn.Sequential(nn.Linear(3, 8), inner, nn.Linear(8, 1)), torch.randn(20, 3)
    assert 'the module "1.3" (Center) mixes examples' in refusal(model, x)
    assert inner[1].num_batches_tracked == 0 and inner[0].p == 0.5
    assert gf.wrap(model)(x).shape == (20, 1)
    compare(model.eval(), lambda m: m(x), tolerance=1e-5, max_rows=4)


def test_mixing_between_modules_is_laid_to_their_parent():
    x, linears = torch.randn(20, 3), {"first": nn.Linear(3, 3), "second": nn.Linear(3, 3)}
    mixer = Function(lambda self, x: self.second(self.first(x).softmax(0)), **linears)
    assert 'the module "1" (Function) mixes' in refusal(nn.Sequential(nn.Tanh(), mixer), x)
    assert "the forward of Function itself mixes" in refusal(mixer, x)


def test_pygs_layer_norm_mixes_graphs_unless_it_is_given_the_batch():
    data, parts = random_batch(), {"conv": pyg.GCNConv(6, 4), "norm": pyg.LayerNorm(4)}
    model = Function(lambda self, data: self.norm(self.conv(data.x, data.edge_index)), **parts)
    assert '"norm" (LayerNorm) mixes' in refusal(model, data)
    model.body = lambda self, data: self.norm(self.conv(data.x, data.edge_index), data.batch)
    compare(model, lambda m: m(data), max_rows=4)


def test_a_recurrent_layer_that_reads_the_batch_as_time():
    model = Function(lambda self, x: self.lstm(x)[0], lstm=nn.LSTM(2, 4))
    assert '"lstm" (LSTM) mixes' in refusal(model, torch.randn(12, 7, 2))


def test_components_of_a_graph_that_the_model_mixes_stay_together():
    data = Batch.from_data_list([random_graph(20, 200) for _ in range(10)])
    model = Function(lambda self, x, edge_index: self.norm(self.conv(x, edge_index)), norm=Center())
    model.conv = pyg.EdgeConv(nn.Linear(12, 4))
    step = compare(model, lambda m: m(data.x, data.edge_index), max_edges=500).last_step
    assert (step.packs, step.in_ranges) == (1, ["conv"])


def test_a_result_that_has_no_rows_to_join():
    model = Function(lambda self, x: {"scores": self.linear(x) @ x.t()}, linear=nn.Linear(3, 3))
    assert "result['scores'] cannot be joined" in refusal(model, torch.randn(20, 3))


def test_a_fixed_batch_size():
    model = Function(lambda self, x: self.linear(x.view(20, 3)), linear=nn.Linear(3, 3))
    assert "fix no batch size" in refusal(model, torch.randn(20, 3))


def test_a_buffer_that_follows_the_data():
    model = nn.Sequential(nn.InstanceNorm1d(3, track_running_stats=True))
    assert '"0" (InstanceNorm1d) has its "running_mean" updated' in refusal(model, torch.randn(20, 3, 5))


def test_a_gradient_that_is_owed_to_a_captured_tensor():
    scale = torch.ones(3, requires_grad=True)
    assert "Pass that tensor as an argument" in refusal(Function(lambda _, x: x * scale), torch.randn(20, 3))


def test_batch_norm_where_packs_cannot_share_it():
    x, norm = torch.randn(20, 3, requires_grad=True), nn.BatchNorm1d(3)
    forces = Function(lambda self, x: torch.autograd.grad(self.norm(x).tanh().sum(), x, create_graph=True), norm=norm)
    assert "passes through batch norm" in refusal(forces, x)
    recomputed = Function(lambda self, x: checkpoint(self.norm, x, use_reentrant=False), norm=norm)
    assert "Take the checkpoint out" in refusal(recomputed, x)
    x = torch.arange(60.0).view(20, 3)
    chosen = Function(lambda self, x: self.norm(x) if x.max() < 50 else x, norm=norm)
    assert "same batch norms" in refusal(chosen, x)


def test_edges_between_graphs_or_a_cached_graph_keep_the_call_whole():
    data = random_batch()
    cached = Function(lambda self, data: self.conv(data.x, data.edge_index), conv=pyg.GCNConv(6, 2, cached=True))
    with pytest.raises(gf.DoesNotFit, match="conv has cached=True"):
        gf.wrap(cached, max_nodes=50)(data)
    data.edge_index[:, 0] = torch.tensor([0, data.num_nodes - 1])
    with pytest.raises(gf.DoesNotFit, match="edge_index joins nodes of different graphs"):
        gf.wrap(GIN(), max_nodes=50)(data.x, data.edge_index, data.batch)


def test_noise_is_held_still_or_else_the_split_is_unconfirmed():
    x, linear = torch.randn(20, 3), nn.Linear(3, 3)
    noisy = Function(lambda self, x: self.center(self.linear(x + torch.randn_like(x))), linear=linear, center=Center())
    assert '"center" (Center) mixes' in refusal(noisy, x)
    model = gf.wrap(Function(lambda self, x: self.linear(x + torch.randint(3, x.shape)), linear=linear), max_rows=4)
    with pytest.warns(UserWarning, match="cannot confirm"):
        model(x)
    assert (model.last_step.packs, model.last_step.exact) == (5, False)


def test_the_check_can_be_overruled():
    model = gf.wrap(nn.Sequential(nn.Linear(3, 3), Center()), max_rows=4, check=False)
    assert model(torch.randn(20, 3)).shape == (20, 3) and not model.last_step.exact


def test_mixing_behind_a_head_that_starts_at_zero():
    model = nn.Sequential(nn.Linear(3, 4), Center(), nn.Linear(4, 1))
    nn.init.zeros_(model[2].weight)
    assert '"1" (Center) mixes examples' in refusal(model, torch.randn(20, 3))


def test_a_mean_whose_weights_show_only_in_the_gradient():
    def body(self, x, labels, mask):
        losses = nn.functional.cross_entropy(self.linear(x).transpose(1, 2), labels, reduction="none")
        return (losses * mask).sum() / mask.sum()

    model = Function(body, linear=nn.Linear(3, 7, bias=False))
    nn.init.zeros_(model.linear.weight)
    mask = torch.arange(6) <= torch.arange(20)[:, None] % 6
    assert "no plain sum or mean" in refusal(model, torch.randn(20, 6, 3), torch.randint(7, (20, 6)), mask)


def test_rules_that_agree_on_the_first_examples_are_told_apart_later():
    def body(self, data):
        h = self.linear(data.x)
        return h.square().mean(), (h * (data.x[:, :1] > 50)).sum()

    alike = Batch.from_data_list([random_graph(5, 8) for _ in range(12)])
    uneven, bare = random_batch(), Function(body, linear=nn.Linear(6, 2))
    uneven.x[-1, 0] = 99
    compare(bare, lambda m: (m(alike), m(alike), m(uneven)), max_rows=4)


def test_a_frozen_twin_or_a_list_that_forward_updates():
    def follow(self, x):
        self.twin.weight.data.lerp_(self.linear.weight.data, 0.1)
        return self.linear(x) - self.twin(x)

    x, twins = torch.randn(20, 3), {"linear": nn.Linear(3, 3), "twin": nn.Linear(3, 3).requires_grad_(False)}
    assert '"twin" (Linear) has its "weight" updated' in refusal(Function(follow, **twins), x)
    collecting = Function(lambda self, x: self.seen.append(self.linear(x)) or x * 2, seen=[], linear=nn.Linear(3, 3))
    assert 'collects tensors of its batch in "seen"' in refusal(collecting, x) and collecting.seen == []


def test_plan_knows_what_cannot_be_split():
    model, x = nn.Sequential(nn.Linear(3, 512), Center()), torch.randn(1000, 3)
    plan = gf.plan(model, x)
    assert "mixes examples" in plan.largest
    assert compare(model, lambda m: m(x), budget=plan.min_budget_bytes).last_step.packs == 1


def test_numbers_of_nodes_are_never_tried_on_a_part():
    data = random_batch()
    model = Function(lambda self, x, edge_index, idx: self.conv(x, edge_index)[idx], conv=pyg.GCNConv(6, 2))
    with pytest.raises(gf.DoesNotFit, match="may number nodes of the whole call"):
        gf.wrap(model, max_nodes=50)(x=data.x, edge_index=data.edge_index, idx=torch.tensor([200, 3, 7]))


def test_a_tensor_left_on_the_model_is_never_one_packs():
    def body(self, x):
        self.hidden = self.linear(x)
        return self.hidden.tanh()

    model = gf.wrap(Function(body, linear=nn.Linear(3, 3)), max_rows=4)
    with pytest.warns(UserWarning, match='"hidden"'):
        model(torch.randn(20, 3)).sum().backward()
    assert model.hidden is None


def test_an_argument_changed_in_place_is_not_changed_twice():
    model = gf.wrap(Function(lambda self, x: self.linear(x.mul_(2)).sum(1), linear=nn.Linear(3, 500)), "2MiB")
    with pytest.raises(gf.InputError, match="in place"):
        model(torch.randn(2000, 3))


def test_an_argument_changed_in_place_by_a_call_that_fits():
    bare, x = nn.Sequential(nn.ReLU(inplace=True), nn.Linear(3, 500), nn.Tanh()), torch.randn(1, 500, 3)
    before = x.clone()
    budget = 1.5 * gf.plan(bare, x).whole_bytes
    assert torch.equal(x, before)
    compare(bare, lambda m: [m(x.clone()) for _ in range(2)], budget=budget)
