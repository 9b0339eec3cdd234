"""Run PyG's heterogeneous layers on the cases that tests/related/layers_test.cpp wrote, from graphfit's weights.

usage: pyg_types.py FOLDER

The files are those of pyg_parts.py.
"""

import sys

import torch
import torch_geometric.nn as gnn
from pyg_parts import call, gin_weights, hgt_weights, mlp, write_expected
from torch import nn


class Typed:
    """A case as the dictionaries of a HeteroData."""

    def __init__(self, case):
        self.x = {f"t{own}": case.x[case.node_types == own] for own in case.node_types.unique().tolist()}
        rows = torch.arange(len(case.x)) - torch.searchsorted(case.node_types, case.node_types)
        self.edges = {}
        for relation in case.types.unique().tolist():
            ends = case.edges[:, case.types == relation]
            source, target = case.node_types[ends[:, 0]].tolist()
            self.edges[f"t{source}", f"r{relation}", f"t{target}"] = rows[ends]
        self.metadata = list(self.x), list(self.edges)

    def run(self, module, weights):
        outputs = call(module, weights, self.x, self.edges)
        return torch.cat([outputs[name] for name in self.x])


class OneLayer(nn.Module):
    def __init__(self, layer):
        super().__init__()
        self.layer = layer

    def forward(self, x, edge_index):
        return self.layer(x, edge_index)


def per_relation(case, layer, weights_of):
    typed = Typed(case)
    weights = {
        f"layer.{'__'.join(edge_type)}.{name}": weight
        for number, edge_type in enumerate(typed.edges)
        for name, weight in weights_of(number, int(edge_type[2][1:])).items()
    }
    return typed.run(gnn.to_hetero(OneLayer(layer), typed.metadata), weights)


def sage(c):
    """PyG has a map of the node itself for each relation, and graphfit their sum."""
    targets = [int(edge_type[2][1:]) for edge_type in Typed(c).edges]

    def weights(relation, target):
        share = 1 / targets.count(target)
        return {
            "lin_l.weight": c["neighbors"][relation],
            "lin_l.bias": c["bias"][target] * share,
            "lin_r.weight": c["self"][target] * share,
        }

    return per_relation(c, gnn.SAGEConv(c.width, c.out, aggr=c.variant), weights)


def each_sage(c):
    def weights(relation, _):
        own = {"lin_l.weight": "neighbors.weight", "lin_l.bias": "self.bias", "lin_r.weight": "self.weight"}
        return {theirs: c[f"relation{relation}.{ours}"] for theirs, ours in own.items()}

    return per_relation(c, gnn.SAGEConv(c.width, c.out, aggr=c.variant), weights)


def each_gin(c):
    return per_relation(c, gnn.GINConv(mlp(c.width, c.out, c.out)), lambda own, _: gin_weights(c, f"relation{own}."))


def hgt(c):
    typed = Typed(c)
    return typed.run(gnn.HGTConv(c.width, c.out, typed.metadata, heads=2), hgt_weights(c, *typed.metadata))


if __name__ == "__main__":
    write_expected(sys.argv[1], globals())
