"""A wrapped model behaves as the bare one does, whatever surrounds it."""

import copy
import inspect
import io
import random
from concurrent.futures import ThreadPoolExecutor

import pytest
import pytorch_lightning as lightning
import torch
import torch.nn.functional as F
from models import GIN, Forecaster, OnBatch, Sage
from support import Function, assert_close, assert_same_state, compare, random_batch, random_graphs, typed_batch
from torch import nn
from torch.nn.parallel import DistributedDataParallel
from torch.utils.checkpoint import checkpoint
from torch_geometric import nn as pyg
from torch_geometric.loader import DataLoader

import graphfit as gf


def test_it_is_the_same_module_by_another_name():
    bare = GIN()
    model = gf.wrap(bare, max_rows=4)
    assert isinstance(model, GIN) and type(bare) is GIN and model.last_step is None
    assert [(name, id(own)) for name, own in model.named_parameters()] == [
        (name, id(own)) for name, own in bare.named_parameters()
    ]
    assert inspect.signature(model.forward) == inspect.signature(bare.forward)
    bare.eval()
    assert not model.training and model.head is bare.head
    outer, source = nn.Sequential(model), nn.Sequential(GIN())
    outer.load_state_dict(source.state_dict())
    assert_close(outer.state_dict(), source.state_dict(), 0)


def test_a_call_leaves_nothing_on_the_bare_model():
    bare = OnBatch()
    before = [set(vars(module)) for module in bare.modules()]
    gf.wrap(bare, max_rows=4)(random_batch()).sum().backward()
    assert [set(vars(module)) for module in bare.modules()] == before


def saved_and_loaded(model):
    file = io.BytesIO()
    torch.save(model, file)
    assert b"graphfit._" not in file.getvalue()
    return torch.load(io.BytesIO(file.getvalue()), weights_only=False)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, saved_and_loaded])
def test_a_copy_keeps_its_options_and_owns_its_parameters(duplicate):
    data, model = random_batch(), gf.wrap(OnBatch(), max_rows=4)
    model(data)
    twin = duplicate(model)
    assert_close(twin(data), model(data), 0)
    assert twin.last_step.packs == 6
    assert not {id(own) for own in twin.parameters()} & {id(own) for own in model.parameters()}


def test_wrapping_again_replaces_the_options_and_an_inner_wrap_yields():
    data = random_batch()
    assert compare(gf.wrap(OnBatch(), max_rows=2), lambda m: m(data), max_rows=8).last_step.packs == 3
    assert compare(nn.Sequential(gf.wrap(OnBatch(), max_rows=2)), lambda m: m(data), max_rows=8).last_step.packs == 3


@pytest.mark.parametrize("context", [torch.no_grad, torch.inference_mode])
@pytest.mark.parametrize("training", [True, False])
def test_without_gradients(context, training):
    bare = OnBatch().train(training)
    model = gf.wrap(copy.deepcopy(bare), max_rows=5)
    with context():
        data = random_batch()
        out = model(data)
        assert_close([out, *model.buffers()], [bare(data), *bare.buffers()])
    assert not out.requires_grad and model.last_step.packs == 5


def test_autocast_holds_in_backward_too():
    torch.set_default_dtype(torch.float32)
    data, types = random_batch(), set()
    bare = OnBatch(layers=1)
    bare.head.lins[0].register_forward_hook(lambda _, __, out: types.add(out.dtype))

    def step(model):
        with torch.autocast("cpu", torch.bfloat16):
            return model(data), model(data)

    compare(bare, step, lambda out: sum(own.float().square().sum() for own in out), 0.05, max_rows=6)
    assert types == {torch.bfloat16}


def directional_derivatives(model, loss):
    """From backward, and from differences of the loss under one seed."""

    def seeded():
        torch.manual_seed(1)
        random.seed(1)
        return loss()

    seeded().backward()
    directions = [torch.randn_like(own) for own in model.parameters()]
    losses = []
    for step in (1e-7, -2e-7):
        for own, direction in zip(model.parameters(), directions, strict=True):
            own.data += step * direction
        losses.append(seeded().item())
    exact = sum((own.grad * direction).sum() for own, direction in zip(model.parameters(), directions, strict=True))
    return exact.item(), (losses[0] - losses[1]) / 2e-7


def test_dropout_is_replayed():
    data, windows = random_batch(), torch.randn(24, 5, 2)

    def body(self, data, windows):
        x = self.attention(F.dropout(data.x, 0.3), data.edge_index) * random.uniform(0.5, 1.5)
        return self.net(x, data.edge_index, data.batch) * self.lstm(windows)

    parts = {"attention": pyg.GATConv(6, 6, dropout=0.4), "net": GIN(dropout=0.5), "lstm": Forecaster(dropout=0.5)}
    model = gf.wrap(Function(body, **parts), max_rows=5)
    exact, by_differences = directional_derivatives(model, lambda: model(data, windows).square().sum())
    assert exact == pytest.approx(by_differences, rel=1e-5) and model.last_step.exact
    assert not torch.equal(model(data, windows), model(data, windows))


def test_packs_draw_different_masks_and_a_model_without_any_draws_nothing():
    ones = torch.ones(8, 64)
    first, second = gf.wrap(nn.Dropout(0.5), max_rows=4)(ones).split(4)
    assert not torch.equal(first, second)
    model, before = gf.wrap(nn.Linear(64, 2), max_rows=4), torch.get_rng_state()
    model(ones).sum().backward()
    assert torch.equal(torch.get_rng_state(), before)


def test_hooks_see_one_backward_with_the_whole_gradient():
    data, bare = random_batch(), OnBatch()
    model, seen = gf.wrap(copy.deepcopy(bare), max_rows=4), []
    for own in (model, bare):
        weight = own.head.lins[0].weight
        weight.register_hook(lambda gradient: 2 * gradient)
        weight.register_post_accumulate_grad_hook(lambda parameter: seen.append(parameter.grad.clone()))
        own.register_forward_hook(lambda _, __, out: seen.append(out))
        own(data).square().sum().backward()
    assert len(seen) == 4
    assert_close(seen[:2], seen[2:])


def test_backward_follows_autograds_rules():
    data, model = random_batch(), gf.wrap(OnBatch(), max_rows=4)
    loss = model(data).square().sum()
    model.eval()  # too late for this call
    first = torch.autograd.grad(loss, list(model.parameters()), retain_graph=True)
    assert_close(torch.autograd.grad(loss, list(model.parameters())), first, 0)
    assert not model.head.training
    with pytest.raises(RuntimeError, match="second time"):
        loss.backward()
    loss = model(data).sum()
    with torch.no_grad():
        model.head.lins[0].weight.add_(1)
    with pytest.raises(RuntimeError, match="modified by an inplace"):
        loss.backward()


@pytest.mark.parametrize("options", [{}, {"max_nodes": 30}])
def test_lazy_layers_start_as_they_would_bare(options):
    data = typed_batch()
    bare = pyg.to_hetero(Sage(), data.metadata())
    model = gf.wrap(pyg.to_hetero(Sage(), data.metadata()), **options)
    for own in (model, bare):
        torch.manual_seed(3)
        own(data.x_dict, data.edge_index_dict)["paper"].square().sum().backward()
    assert_same_state(model, bare)


@pytest.mark.parametrize("options", [{}, {"max_rows": 4}])
def test_a_checkpoint_inside_the_model(options):
    data = random_batch()

    def body(self, data):
        return checkpoint(self.conv, data.x, data.edge_index, use_reentrant=False)

    compare(Function(body, conv=pyg.GATConv(6, 4)), lambda m: m(data), **options)


def test_pygs_sequential_and_a_counter_in_the_model():
    data = random_batch()
    layers = [(pyg.GCNConv(6, 4), "x, edge_index -> x"), nn.ReLU(), (pyg.global_add_pool, "x, batch -> x")]
    model = pyg.Sequential("x, edge_index, batch", layers)
    assert compare(model, lambda m: m(data.x, data.edge_index, data.batch), max_rows=4).last_step.packs == 6

    def body(self, x):
        self.calls += 1
        return self.linear(x) * self.calls

    counting = Function(body, linear=nn.Linear(6, 2), calls=0)
    assert compare(counting, lambda m: (m(data.x), m(data.x)), max_rows=50).calls == 2


class Classifier(lightning.LightningModule):
    def __init__(self, net):
        super().__init__()
        self.net = net

    def forward(self, data):
        return self.net(data)

    def training_step(self, data):
        return F.cross_entropy(self(data), data.y)

    def validation_step(self, data):
        self.log("loss", F.cross_entropy(self(data), data.y), batch_size=len(data))

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.1)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("wraps_all", [True, False])
def test_lightning(wraps_all, tmp_path):
    loader, bare = DataLoader(random_graphs(32), batch_size=16), Classifier(OnBatch())
    twin = copy.deepcopy(bare)
    model = gf.wrap(twin, max_rows=4) if wraps_all else Classifier(gf.wrap(twin.net, max_rows=4))
    for own in (bare, model):
        quiet = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}
        trainer = lightning.Trainer(max_epochs=2, accelerator="cpu", default_root_dir=tmp_path, **quiet)
        trainer.fit(own, loader, loader)
    assert (model if wraps_all else model.net).last_step.packs == 4
    stored = Classifier.load_from_checkpoint(trainer.checkpoint_callback.best_model_path, net=OnBatch())
    assert_close(stored.state_dict(), bare.state_dict())


def train_as_rank(rank, store):
    torch.set_default_dtype(torch.float64)
    torch.distributed.init_process_group("gloo", f"file://{store}", rank=rank, world_size=2)
    torch.manual_seed(0)
    graphs, bare = random_graphs(60), OnBatch()
    bare.unused = nn.Linear(1, 1)
    # The ranks split their steps differently.
    wrapped = gf.wrap(copy.deepcopy(bare), max_rows=(3, None)[rank])
    for own in (wrapped, bare):
        model = DistributedDataParallel(own, find_unused_parameters=True)
        optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
        for data in DataLoader(graphs, batch_sampler=gf.PackSampler(graphs, max_nodes=150)):
            optimizer.zero_grad()
            F.cross_entropy(model(data), data.y).backward()
            optimizer.step()
    assert (wrapped.last_step.packs > 1) == (rank == 0)
    assert_same_state(wrapped, bare)
    torch.distributed.destroy_process_group()


def test_distributed_data_parallel(tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    torch.multiprocessing.spawn(train_as_rank, (tmp_path / "store",), nprocs=2)


def test_under_torch_compile():
    x, model = torch.randn(12, 3), gf.wrap(nn.Linear(3, 2), max_rows=4)
    assert_close(torch.compile(model, backend="eager")(x), F.linear(x, model.weight, model.bias))
    assert model.last_step.packs == 3


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: gf.wrap(GIN), "the class GIN"),
        (lambda: gf.wrap(len), "torch.nn.Module"),
        (lambda: gf.wrap(nn.DataParallel(GIN())), "wrap the model first"),
        (lambda: gf.wrap(torch.compile(GIN(), backend="eager")), "Wrap the model first"),
        (lambda: gf.wrap(GIN(), budget="plenty"), "2GiB.*'plenty'"),
        (lambda: gf.wrap(GIN(), budget=2), "2GiB.*got 2"),
        (lambda: gf.wrap(GIN(), budget=0.8), "80%.*got 0.8"),
        (lambda: gf.wrap(GIN(), budget=None), "got None"),
        (lambda: gf.wrap(GIN(), max_nodes=0), "max_nodes must be a whole number of at least 1"),
        (lambda: gf.wrap(GIN(), max_rows=2.5), "max_rows"),
        (lambda: gf.wrap(nn.Linear(1, 1, device="meta"))(torch.ones(1, 1)), "on meta"),
    ],
)
def test_bad_arguments_are_named(make, words):
    with pytest.raises(gf.InputError, match=words):
        make()


@pytest.mark.parametrize("budget", ["2GiB", "2 gb", "1.5g", "80%", "auto", "AUTO", 2**30, 2e9])
def test_budgets_as_people_write_them(budget):
    assert gf.wrap(nn.Linear(1, 1), budget)(torch.ones(1, 1)).shape == (1, 1)


def test_one_warning_for_a_model_beside_an_idle_gpu(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "is_initialized", lambda: False)
    gf._wrap.runner._warn_of_an_idle_gpu.cache_clear()
    with pytest.warns(UserWarning, match=r'model.to\("cuda"\)') as caught:
        for model in (gf.wrap(nn.Linear(1, 1)), gf.wrap(nn.Linear(1, 1))):
            model(model(torch.ones(1, 1)))
    assert len(caught) == 1


def test_backward_runs_on_the_arguments_and_parameters_of_its_call():
    x, bare = torch.randn(12, 3), nn.Sequential(nn.Linear(3, 4), nn.Tanh())
    model, found = gf.wrap(bare, max_rows=4), []
    for own in (model, bare):
        scale = torch.tensor(2.0, requires_grad=True)
        torch.func.functional_call(own, {"0.weight": bare[0].weight * scale}, x).sum().backward()
        found.append(scale.grad)
    assert_close(*found)
    loss = model(x).sum()
    x.zero_()
    with pytest.raises(RuntimeError, match="inplace"):
        loss.backward()


def test_a_slice_is_bare_and_threads_take_turns():
    data, model = random_batch(), gf.wrap(nn.Sequential(OnBatch(), nn.Tanh()).eval(), max_rows=4)
    assert type(model[:1]) is nn.Sequential
    with ThreadPoolExecutor(2) as threads:
        assert_close(list(threads.map(model, [data] * 6)), [model(data)] * 6, 0)
    assert "propagate" not in vars(model[0].convs[0])
