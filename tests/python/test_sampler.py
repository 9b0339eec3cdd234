"""The engine's packing and sampling cases through `PackSampler`, and what only a `DataLoader` asks of it."""

import collections
import itertools
import math
import pickle
import random

import pytest
import torch
from support import random_graphs
from torch_geometric.loader import DataLoader

import graphfit as gf


def in_order(nodes, **options):
    return gf.PackSampler([(count, 0) for count in nodes], shuffle=False, **options)


def draws_of(weights, **options):
    sampler = gf.PackSampler([(1, 0)] * len(weights), max_nodes=10**6, weights=weights, **options)
    return [graph for batch in sampler for graph in batch]


def chi_square(drawn, weights):
    counts = collections.Counter(drawn)
    assert all(weights[outcome] > 0 for outcome in counts)
    expected = [weight / sum(weights) * len(drawn) for weight in weights]
    return sum((counts[outcome] - count) ** 2 / count for outcome, count in enumerate(expected) if count > 0)


def test_an_oversized_graph_is_refused_before_step_one():
    with pytest.raises(gf.DoesNotFit) as caught:
        in_order([4, 20, 4], max_nodes=10)
    assert str(caught.value) == (
        "graph 1 (20 nodes, 0 edges) exceeds max_nodes (10).\nRaise max_nodes to 20, or set oversize to skip."
    )


def test_skip_keeps_the_other_graphs_and_lists_the_skip():
    sampler = in_order([4, 20, 4], max_nodes=10, oversize="skip")
    assert (list(sampler), sampler.skipped) == ([[0, 2]], [1])


@pytest.mark.parametrize("batch_size", [2, 3, None])
def test_skip_never_leaves_an_empty_batch(batch_size):
    assert list(in_order([4, 4, 20], max_nodes=10, batch_size=batch_size, oversize="skip")) == [[0, 1]]
    with pytest.raises(gf.DoesNotFit, match="leave nothing"):
        in_order([20], max_nodes=10, oversize="skip")


def test_the_length_is_known_before_iterating():
    sampler = in_order([3] * 4, max_nodes=10)
    assert len(sampler) == 2 and list(sampler) == [[0, 1, 2], [3]]


def test_both_caps_hold_together():
    sizes, caps = [(1000, 0), (1000, 0), (5, 50)], {"max_nodes": 1000, "max_edges": 10}
    with pytest.raises(gf.DoesNotFit, match=r"graph 2 .* max_edges \(10\)"):
        gf.PackSampler(sizes, **caps)
    assert list(gf.PackSampler(sizes, shuffle=False, oversize="skip", **caps)) == [[0], [1]]


def test_small_graphs_fill_the_gaps_beside_large_ones():
    assert list(in_order([4, 4, 4, 6, 6, 6], max_nodes=10, batch_size=32)) == [[0, 3], [1, 4], [2, 5]]


@pytest.mark.parametrize("seed", range(30))
def test_random_caps_hold_and_leave_every_epoch_its_draws(seed):
    rng = random.Random(seed)
    sizes = [(rng.randint(1, 30), rng.randrange(60)) for _ in range(rng.randint(1, 40))]
    caps = {"max_nodes": rng.randint(30, 90), "max_edges": rng.randint(60, 180)}
    drawing = {"weights": [1] * len(sizes), "draws": 70, "seed": seed}
    uncapped, ranks = gf.PackSampler(sizes, batch_size=70, **drawing), rng.randint(1, 4)
    batch_size = rng.choice([None, rng.randint(1, 20)])
    samplers = [
        gf.PackSampler(sizes, batch_size=batch_size, rank=rank, world_size=ranks, **caps, **drawing)
        for rank in range(ranks)
    ]
    for _ in range(12):
        lengths = list(map(len, samplers))
        epochs = list(map(list, samplers))
        assert list(map(len, epochs)) == lengths == lengths[:1] * ranks
        batches = [batch for epoch in epochs for batch in epoch]
        found, expected = (collections.Counter(itertools.chain(*own)) for own in (batches, uncapped))
        assert found == expected or (len(batches) > 70 and found > expected)
        for batch in batches:
            assert 0 < len(batch) <= (batch_size or 70)
            assert sum(sizes[graph][0] for graph in batch) <= caps["max_nodes"]
            assert sum(sizes[graph][1] for graph in batch) <= caps["max_edges"]


def test_every_epoch_has_the_same_length():
    sizes = torch.stack([torch.randn(1000).mul(0.7).add(5).exp().clamp(max=2000), torch.zeros(1000)], 1).long()
    sampler = gf.PackSampler(sizes, max_nodes=2000)
    length = len(sampler)
    assert {len(list(sampler)) for _ in range(200)} == {length}
    assert length < 1.15 * sizes.sum() / 2000


def test_an_epoch_depends_on_its_seed_and_index_alone():
    def epoch(seed, index):
        sampler = gf.PackSampler([(2, 1)] * 20, max_nodes=10, seed=seed)
        sampler.set_epoch(index)
        return list(sampler)

    assert epoch(1, 5) == epoch(1, 5) and epoch(1, 6) != epoch(1, 5) != epoch(2, 5)
    sampler = gf.PackSampler([(2, 1)] * 20, max_nodes=10, seed=1)
    assert [list(sampler), list(pickle.loads(pickle.dumps(sampler)))] == [epoch(1, 0), epoch(1, 1)]


@pytest.mark.parametrize("workers", [0, 2])
def test_a_data_loader_goes_through_the_epochs(workers):
    graphs = random_graphs(40)
    loader = DataLoader(graphs, batch_sampler=gf.PackSampler(graphs, max_nodes=60, max_edges=150), num_workers=workers)
    alone = gf.PackSampler(graphs, max_nodes=60, max_edges=150)
    for _ in range(2):
        assert [data.num_nodes for data in loader] == [sum(graphs[i].num_nodes for i in batch) for batch in alone]


def test_balanced_weights_give_each_class_its_share():
    graphs = random_graphs(4)
    for graph, label in zip(graphs, [0, 0, 0, 1], strict=True):
        graph.y = torch.tensor([label])
    sampler = gf.PackSampler(graphs, max_nodes=10**5, weights="balanced", draws=60_000)
    assert chi_square(list(itertools.chain(*sampler)), [1, 1, 1, 3]) < 16.3


def test_shuffle_gives_each_order_its_share():
    sampler, orders = gf.PackSampler([(1, 0)] * 3, max_nodes=3), list(itertools.permutations(range(3)))
    assert chi_square([orders.index(tuple(*sampler)) for _ in range(6000)], [1] * 6) < 20.5  # p = 0.001


@pytest.mark.parametrize("seed", range(10))
def test_draws_with_replacement_follow_random_weights(seed):
    rng = random.Random(seed)
    weights = [math.exp(5 * rng.random()) if i % 4 else 0 for i in range(40)]
    assert chi_square(draws_of(weights, draws=100_000, seed=seed), weights) < 66.2  # p = 0.0001


def test_draws_without_replacement_follow_successive_sampling():
    weights = [1, 2, 0, 5]
    chances = [(a != b) * weights[a] * weights[b] / (8 - weights[a]) for a in range(4) for b in range(4)]
    sampler = gf.PackSampler([(1, 0)] * 4, max_nodes=2, weights=weights, replacement=False, draws=2)
    assert chi_square([4 * a + b for _ in range(20_000) for a, b in sampler], chances) < 20.5


def test_no_limit_at_two_to_the_24_items():
    weights, sizes = torch.zeros(2**24 + 1), torch.ones(2**24 + 1, 2, dtype=torch.long)
    weights[-1] = 1
    assert list(gf.PackSampler(sizes, max_nodes=100, weights=weights, draws=100)) == [[2**24] * 100]


def test_a_warning_when_weights_set_only_the_order():
    with pytest.warns(UserWarning, match="only the order. Lower draws"):
        assert sorted(draws_of([1, 1, 8], replacement=False)) == [0, 1, 2]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"weights": [1, 0, 8], "replacement": False, "draws": 3}, "3 draws .* there are 2"),
        ({"weights": [0, 0, 0]}, "none can be drawn"),
        ({"weights": [1, -1, 1]}, "weight 1 is -1"),
        ({"weights": [1, math.nan, 1]}, "weight 1 is nan"),
        ({"weights": [1, 2]}, "each of the 3 graphs"),
        ({"weights": "balance"}, '"balanced"'),
        ({"weights": "balanced"}, "graph 0 does not have"),
        ({"max_nodes": None}, "needs max_nodes, max_edges or batch_size"),
        ({"max_edges": -5}, "max_edges must be"),
        ({"rank": 2, "world_size": 2}, "rank must be below"),
        ({"dataset": ["a"]}, "has no num_nodes"),
        ({"dataset": []}, "at least one graph"),
    ],
)
def test_bad_arguments_are_named(options, words):
    with pytest.raises(gf.InputError, match=words):
        gf.PackSampler(**{"dataset": [(1, 0)] * 3, "max_nodes": 5, **options})
