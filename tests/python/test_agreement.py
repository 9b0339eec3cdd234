"""A split call gives the bare model's outputs, gradients and running statistics."""

import collections
import dataclasses

import pytest
import torch
import torch.nn.functional as F
from models import GIN, EdgeAttention, Forecaster, MessageNetwork, OnBatch, Sage, contrastive_loss, neighbors
from support import Function, assert_close, compare, random_batch, random_graphs, typed_batch
from torch import nn
from torch_geometric import nn as pyg
from torch_geometric.data import Batch, Data
from torch_geometric.utils import dropout_edge
from transformers import (
    BatchEncoding,
    BertConfig,
    BertForSequenceClassification,
    BertForTokenClassification,
    BertModel,
    GPT2Config,
    GPT2LMHeadModel,
)

import graphfit as gf


@pytest.mark.parametrize("kernels", [True, False])
def test_gin_with_batch_norm_under_a_contrastive_loss(kernels):
    views = [random_batch()]
    views.append(views[0].clone())
    views[1].edge_index = dropout_edge(views[1].edge_index, 0.3)[0]
    del views[1].edge_attr
    model = compare(OnBatch(), lambda m: [m(view) for view in views], contrastive_loss, max_rows=3, kernels=kernels)
    assert (model.last_step.packs, model.last_step.exact, model.last_step.retries) == (8, True, 0)


def test_nnconv_with_set2set():
    data = random_batch()
    assert compare(MessageNetwork(), lambda m: m(data), max_rows=3).last_step.packs == 8


@pytest.mark.parametrize("has_batch", [True, False])
def test_gatv2_with_edge_features_and_node_outputs(has_batch):
    data = random_batch()
    arguments = (data.x, data.edge_index, data.edge_attr, data.batch if has_batch else None)
    step = compare(EdgeAttention(), lambda m: m(*arguments), max_nodes=40).last_step
    assert step.packs >= 7 and step.replaced == ["first", "second"]


def test_a_model_from_to_hetero():
    data = typed_batch()
    model = pyg.to_hetero(Sage(), data.metadata())
    model(data.x_dict, data.edge_index_dict)
    assert compare(model, lambda m: m(data.x_dict, data.edge_index_dict), max_nodes=24).last_step.packs >= 6


def test_a_batch_of_hetero_data():
    data = typed_batch()

    def body(self, data):
        papers = self.conv(data.x_dict, data.edge_index_dict)["paper"]
        assert data["paper"].ptr[-1] == len(papers) and data.num_graphs == len(data["paper"].ptr) - 1
        return pyg.global_mean_pool(papers, data["paper"].batch), papers

    model = Function(body, conv=pyg.HGTConv({"author": 4, "paper": 6}, 8, data.metadata(), heads=2))
    assert compare(model, lambda m: m(data), max_rows=2).last_step.packs == 8


def molecules():
    batch = torch.arange(16).repeat_interleave(torch.randint(3, 8, (16,)))
    return torch.randint(1, 9, batch.shape), torch.randn(len(batch), 3), batch


def forces_of(energy, pos):
    return -torch.autograd.grad(energy.sum(), pos, create_graph=True)[0]


@pytest.mark.parametrize("is_inside", [True, False])
def test_schnet_with_a_loss_on_forces(is_inside):
    z, pos, batch = molecules()
    schnet = pyg.SchNet(8, 8, 2, 6, cutoff=2.0, interaction_graph=neighbors)

    def with_forces(self, z, pos, batch):
        energy = self.net(z, pos.requires_grad_(), batch)
        return energy, forces_of(energy, pos)

    def step(model):
        own = pos.clone()
        if is_inside:
            return model(z=z, pos=own, batch=batch)
        energy = model(z, own.requires_grad_(), batch)
        return energy, forces_of(energy, own)

    assert compare(Function(with_forces, net=schnet) if is_inside else schnet, step, max_rows=2).last_step.packs == 8


def test_a_two_layer_lstm_on_50000_windows():
    windows = torch.randn(50_000, 4, 2)
    assert compare(Forecaster(), lambda m: m(windows), max_rows=6250).last_step.packs == 8


def test_a_recurrent_state_has_the_batch_second():
    x, state = torch.randn(12, 5, 2), torch.randn(2, 12, 4)
    compare(nn.GRU(2, 4, 2, batch_first=True), lambda m: m(x, state), max_rows=5)


def bert_and_tokens(kind, **options):
    sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 24}
    config = BertConfig(vocab_size=50, hidden_dropout_prob=0.0, attention_probs_dropout_prob=0.0, **sizes, **options)
    mask = (torch.arange(9) < torch.randint(2, 10, (16, 1))).long()
    return kind(config), {"input_ids": torch.randint(50, (16, 9)), "attention_mask": mask}


def test_hugging_face_with_its_own_loss():
    model, tokens = bert_and_tokens(BertForSequenceClassification, num_labels=3)
    labels = torch.randint(3, (16,))
    compare(model, lambda m: m(**tokens, labels=labels, output_hidden_states=True), lambda out: out.loss, max_rows=3)


def test_a_loss_that_ignores_some_labels_and_all_of_one_pack():
    model, tokens = bert_and_tokens(BertForTokenClassification, num_labels=3)
    labels = torch.randint(3, (16, 9)).masked_fill(tokens["attention_mask"] == 0, -100)
    labels[14:] = -100
    compare(model, lambda m: m(**tokens, labels=labels), lambda out: out.loss, max_rows=2)


def test_a_dictionary_as_one_argument():
    bert, tokens = bert_and_tokens(BertModel)
    model = Function(lambda self, batch: self.bert(**batch).pooler_output, bert=bert)
    assert compare(model, lambda m: m(BatchEncoding(tokens)), max_rows=2).last_step.packs == 8


@dataclasses.dataclass
class Scores:
    nodes: torch.Tensor
    name: str


Pair = collections.namedtuple("Pair", "edges graphs")


def test_rows_of_graphs_nodes_and_edges_in_any_container():
    data = random_batch()
    shuffled = torch.randperm(data.num_edges)
    data.edge_index, data.edge_attr = data.edge_index[:, shuffled], data.edge_attr[shuffled]

    def body(self, data):
        h = self.conv(data.x, data.edge_index)
        edges = (h[data.edge_index[0]] * h[data.edge_index[1]]).sum(1) * data.edge_attr[:, 0]
        graphs = pyg.global_max_pool(h, data.batch)
        return {
            "pair": Pair(edges, graphs),
            "more": [h.t(), graphs.argmax(1), None, data.edge_index],
            "reduced": (h.square().mean(), edges.sum(), graphs.mean(0), self.conv.bias * 2),
        }

    model = Function(body, conv=pyg.GCNConv(6, 5))
    assert type(compare(model, lambda m: m(data), max_nodes=50)(data)["pair"]) is Pair


def test_a_dataclass_or_the_batch_itself_comes_back():
    data = random_batch()

    def body(self, data):
        data.x = self.conv(data.x, data.edge_index)
        return Scores(data.x, "scores"), data

    def step(model):
        scores, returned = model(data.clone())
        assert scores.name == "scores" and returned.num_graphs == 24
        return scores.nodes, returned.x, returned.edge_index, returned.batch, returned[23].x

    compare(Function(body, conv=pyg.GCNConv(6, 5)), step, max_rows=5)


def test_nodes_in_any_order_and_an_unnamed_batch_vector():
    data = random_batch()
    order = torch.randperm(data.num_nodes)
    x, edge_index, batch = data.x[order], order.argsort()[data.edge_index], data.batch[order]
    assert compare(GIN(), lambda m: m(x, edge_index, batch), max_rows=4).last_step.packs == 6
    unnamed = Function(lambda self, *args: self.net(*args), net=GIN())
    assert compare(unnamed, lambda m: m(data.x, data.edge_index, data.batch), max_rows=4).last_step.packs == 6


def test_a_pack_is_the_batch_that_pyg_would_have_collated():
    graphs = random_graphs(12)
    for number, graph in enumerate(graphs):
        graph.update({"number": torch.tensor([number]), "name": f"graph {number}", "root_index": torch.tensor([2])})
        graph.update({"words": torch.randn(number % 3, 2), "face": torch.randint(3, (3, 2))})
    seen = []

    def body(self, data):
        expected = Batch.from_data_list([graphs[number] for number in data.number], follow_batch=["words"])
        for found, wanted in ((data, expected), (data[len(data) - 1], expected[len(data) - 1])):
            assert set(found.keys()) == set(wanted.keys()) and found.name == wanted.name
            assert all(torch.equal(found[key], wanted[key]) for key in wanted.keys() if key != "name")  # noqa: SIM118
        seen.append(data.num_graphs)
        return self.linear(data.x[data.root_index])

    whole = Batch.from_data_list(graphs, follow_batch=["words"])
    compare(Function(body, linear=nn.Linear(6, 2)), lambda m: m(whole), max_nodes=45)
    assert min(seen) < 12


def test_two_batches_and_a_tensor_beside_them():
    first, second, extra = random_batch(12), random_batch(12), torch.randn(12, 3)
    model = Function(lambda self, a, b, extra: self.net(a) * self.net(b) + extra, net=OnBatch())
    assert compare(model, lambda m: m(first, second, extra), max_rows=4).last_step.packs == 3


def test_inputs_get_their_gradients():
    data = random_batch()
    embedding, scale = nn.Linear(6, 6), torch.ones(6, requires_grad=True)
    found = []

    def loss(out):
        found.append(torch.autograd.grad(out.square().sum(), [scale, embedding.weight], retain_graph=True))
        return out.square().sum()

    model = Function(lambda self, x, scale, **graph: self.net(x * scale, **graph), net=GIN())
    compare(
        model, lambda m: m(embedding(data.x), scale, edge_index=data.edge_index, batch=data.batch), loss, max_rows=5
    )
    assert_close(*found)


@pytest.mark.parametrize(
    "norm",
    [
        lambda: nn.BatchNorm2d(3, momentum=None),
        lambda: nn.BatchNorm2d(3, affine=False),
        lambda: nn.BatchNorm2d(3, track_running_stats=False).eval(),
        lambda: nn.BatchNorm2d(3).eval(),
        lambda: nn.utils.parametrizations.spectral_norm(nn.Conv2d(3, 3, 1)),
    ],
)
def test_norms_of_images_over_two_steps(norm):
    shared = norm()
    model = nn.Sequential(nn.BatchNorm2d(2), nn.Conv2d(2, 3, 1), shared, nn.ReLU(inplace=True), shared)
    images = torch.randn(2, 11, 2, 3, 4) + 5
    compare(model, lambda m: [m(own) for own in images], max_rows=4)


def test_a_lone_row_that_squeeze_has_flattened():
    x = torch.randn(9, 4)
    compare(Function(lambda self, x: self.linear(x).squeeze(), linear=nn.Linear(4, 1)), lambda m: m(x), max_rows=4)


def test_unused_frozen_and_sparse_parameters():
    parts = {"table": nn.Embedding(30, 4, sparse=True), "frozen": nn.Linear(4, 4).requires_grad_(False)}
    model = Function(lambda self, ids: self.frozen(self.table(ids)), unused=nn.Linear(1, 1), **parts)
    ids = torch.randint(30, (10, 3))
    assert compare(model, lambda m: m(ids), max_rows=3).table.weight.grad.is_sparse


@pytest.mark.parametrize("seed", range(12))
def test_random_batches_under_random_caps(seed):
    torch.manual_seed(seed)
    graphs = random_graphs(int(torch.randint(4, 30, ())))
    graphs[0].edge_index, graphs[0].edge_attr = torch.zeros(2, 0, dtype=torch.long), torch.zeros(0, 3)
    graphs[1] = Data(x=torch.randn(1, 6), edge_index=graphs[0].edge_index, edge_attr=graphs[0].edge_attr, y=graphs[0].y)
    data = Batch.from_data_list(graphs)
    caps = {"max_nodes": int(torch.randint(20, 60, ())), "max_edges": int(torch.randint(80, 200, ()))}
    sizes = []
    model = OnBatch(layers=2)
    model.convs[0].register_forward_pre_hook(lambda _, args: sizes.append((len(args[0]), args[1].size(1))))
    wrapped = compare(model, lambda m: m(data), lambda out: F.cross_entropy(out, data.y), **caps)
    sizes.clear()
    wrapped(data).sum().backward()
    assert all(nodes <= caps["max_nodes"] and edges <= caps["max_edges"] for nodes, edges in sizes)


def test_batch_norm_with_a_pack_that_has_no_label():
    x, labels = torch.randn(16, 3), torch.randint(3, (16,))
    labels[12:] = -100
    net = nn.Sequential(nn.Linear(3, 4), nn.BatchNorm1d(4), nn.Linear(4, 3))
    model = Function(lambda self, batch: F.cross_entropy(self.net(batch[0]), batch[1]), net=net)
    compare(model, lambda m: m(batch=(x, labels)), max_rows=4)


def test_a_transformer_with_as_many_positions_as_rows_in_training_and_on_its_fast_path():
    encoder = nn.TransformerEncoder(nn.TransformerEncoderLayer(4, 2, 8, 0.0, batch_first=True), 2)
    x, causal = torch.randn(12, 12, 4), nn.Transformer.generate_square_subsequent_mask(12)
    assert compare(encoder, lambda m: m(x, mask=causal), max_rows=4).last_step.packs == 3
    padding = torch.arange(12) >= torch.randint(2, 12, (12, 1))
    with torch.no_grad():
        found, expected = (
            own(x, src_key_padding_mask=padding) for own in (gf.wrap(encoder.eval(), max_rows=4), encoder)
        )
    assert_close(found, expected)


def test_a_decoder_trains_in_packs_and_generates_whole():
    no_dropout = {"resid_pdrop": 0.0, "embd_pdrop": 0.0, "attn_pdrop": 0.0}
    bare = GPT2LMHeadModel(GPT2Config(vocab_size=30, n_embd=8, n_layer=1, n_head=2, **no_dropout))
    ids = torch.randint(30, (12, 6))
    model = compare(bare, lambda m: m(ids, labels=ids).loss, tolerance=1e-6, max_rows=4)  # its loss is float32
    assert torch.equal(*(own.eval().generate(ids, max_new_tokens=3) for own in (model, bare)))
