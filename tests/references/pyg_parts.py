"""Run PyG's layers on the cases that tests/nn/pyg_test.cpp wrote, from graphfit's weights.

usage: pyg_parts.py FOLDER

For each KIND-VARIANT.case it writes KIND-VARIANT.expected, with the outputs and the gradient of sum(sin(outputs)) by
each input and by each weight under graphfit's name. Both are safetensors files.
"""

import sys
from pathlib import Path

import torch
import torch_geometric.nn as gnn
from safetensors.torch import load_file, save_file
from torch import nn


class Case:
    def __init__(self, path):
        self.kind, self.variant = path.stem.split("-", 1)
        tensors = load_file(path)
        self.leaves = {
            name: tensor.requires_grad_() for name, tensor in tensors.items() if not name.startswith("graph.")
        }
        self.x, self.edge = self.leaves["input.node"], self.leaves.get("input.edge")
        self.edges, self.batch = tensors["graph.edges"], tensors.get("graph.batch")
        self.weights, self.types = tensors.get("graph.weights"), tensors["graph.types"]
        self.node_types = tensors.get("graph.node_types")
        self.width, self.out = self.x.size(1), int(tensors["graph.out"])
        self.edge_width = None if self.edge is None else self.edge.size(1)

    def __getitem__(self, name):
        return self.leaves[name]

    def linear(self, theirs, ours):
        """The weight and bias of one linear map, by PyG's names."""
        return {
            f"{theirs}.{part}": self[f"{ours}.{part}"] for part in ("weight", "bias") if f"{ours}.{part}" in self.leaves
        }


def call(module, weights, *inputs, **named):
    assert set(weights) == {name for name, _ in module.named_parameters()}, set(weights)
    return torch.func.functional_call(module, weights, inputs, named)


def mlp(*widths):
    return nn.Sequential(nn.Linear(*widths[:2]), nn.ReLU(), nn.Linear(*widths[1:]))


def lstm_weights(case, prefix, input_map, hidden_map):
    return {
        f"{prefix}.weight_ih_l0": case[f"{input_map}.weight"],
        f"{prefix}.bias_ih_l0": case[f"{input_map}.bias"],
        f"{prefix}.weight_hh_l0": case[f"{hidden_map}.weight"],
        f"{prefix}.bias_hh_l0": torch.zeros_like(case[f"{input_map}.bias"]),
    }


def heads_of(case):
    concat = "mean" not in case.variant
    return {
        "in_channels": case.width,
        "out_channels": case.out // 2 if concat else case.out,
        "heads": 2,
        "concat": concat,
    }


def gcn(c):
    return call(gnn.GCNConv(c.width, c.out), {"lin.weight": c["weight"], "bias": c["bias"]}, c.x, c.edges, c.weights)


def sage(c):
    weights = {"lin_l.weight": c["neighbors.weight"], "lin_l.bias": c["self.bias"], "lin_r.weight": c["self.weight"]}
    layer = gnn.SAGEConv(c.width, c.out, aggr=c.variant)
    if c.variant != "lstm":
        return call(layer, weights, c.x, c.edges)
    # PyG pads each node's sources to the largest degree and reads the state after that, so it gets one at a time.
    weights |= lstm_weights(c, "aggr_module.lstm", "lstm_input", "lstm_hidden")
    rows = []
    for node in range(c.x.size(0)):
        own = c.edges[:, c.edges[1] == node]
        alone = torch.nn.functional.linear(c.x[node], c["self.weight"], c["self.bias"])
        rows.append(call(layer, weights, c.x, own)[node] if own.numel() else alone)
    return torch.stack(rows)


def gin_weights(c, ours=""):
    return c.linear("nn.0", ours + "mlp.0") | c.linear("nn.2", ours + "mlp.2")


def gin(c):
    return call(
        gnn.GINConv(mlp(c.width, c.out, c.out), train_eps=True), gin_weights(c) | {"eps": c["eps"]}, c.x, c.edges
    )


def gine(c):
    layer = gnn.GINEConv(mlp(c.width, c.out, c.out), eps=0.25, edge_dim=c.edge_width)
    return call(layer, gin_weights(c) | c.linear("lin", "edge"), c.x, c.edges, c.edge)


def gat(c):
    weights = {"lin.weight": c["weight"], "bias": c["bias"]}
    weights |= {"att_src": c["source_attention"][None], "att_dst": c["target_attention"][None]}
    if c.edge is not None:
        weights |= {"lin_edge.weight": c["edge_weight"], "att_edge": c["edge_attention"][None]}
    layer = gnn.GATConv(**heads_of(c), edge_dim=c.edge_width, add_self_loops="no_loops" not in c.variant)
    return call(layer, weights, c.x, c.edges, c.edge)


def gatv2(c):
    weights = (
        c.linear("lin_l", "source") | c.linear("lin_r", "target") | {"att": c["attention"][None], "bias": c["bias"]}
    )
    if c.edge is not None:
        weights["lin_edge.weight"] = c["edge_weight"]
    return call(gnn.GATv2Conv(**heads_of(c), edge_dim=c.edge_width), weights, c.x, c.edges, c.edge)


def transformer(c):
    weights = c.linear("lin_skip", "self")
    for name in ("query", "key", "value", "edge"):
        weights |= c.linear(f"lin_{name}", name)
    return call(gnn.TransformerConv(**heads_of(c), edge_dim=c.edge_width), weights, c.x, c.edges, c.edge)


def res_gated_gcn(c):
    weights = c.linear("lin_key", "target") | c.linear("lin_query", "source") | c.linear("lin_value", "value")
    weights |= {"lin_query.bias": torch.zeros(c.out), "lin_skip.weight": c["self.weight"], "bias": c["self.bias"]}
    if c.edge is not None:
        for name, part in {
            "key": c["edge.weight"],
            "query": 0 * c["edge.weight"],
            "value": c["edge_value.weight"],
        }.items():
            weights[f"lin_{name}.weight"] = torch.cat([weights[f"lin_{name}.weight"], part], 1)
    return call(gnn.ResGatedGraphConv(c.width, c.out, edge_dim=c.edge_width), weights, c.x, c.edges, c.edge)


def gated_gcn(c):
    """PyG lacks this form, so here is its formula with a message for each edge."""

    def mapped(name, rows):
        return nn.functional.linear(rows, c[f"{name}.weight"], c.leaves.get(f"{name}.bias"))

    source, target = c.edges
    gate = mapped("target", c.x[target]) + mapped("source", c.x[source]) + mapped("edge", c.edge)
    total = gnn.SumAggregation()
    sums = total(gate.sigmoid() * mapped("value", c.x[source]), target, dim_size=len(c.x))
    nodes = mapped("self", c.x) + sums / (total(gate.sigmoid(), target, dim_size=len(c.x)) + 1e-6)
    return torch.cat([nodes, nn.functional.layer_norm(gate, [c.out]).relu()])


def pna(c):
    # PyG has two more linear maps, each straight beside another, so they are the identity here.
    parts = [c["target.weight"], c["source.weight"]] + ([] if c.edge is None else [torch.eye(c.width)])
    weights = {"pre_nns.0.0.weight": torch.cat(parts, 1), "pre_nns.0.0.bias": c["target.bias"]}
    weights |= c.linear("post_nns.0.0", "join") | {"lin.weight": torch.eye(c.out), "lin.bias": torch.zeros(c.out)}
    if c.edge is not None:
        weights |= {"edge_encoder.weight": c["edge.weight"], "edge_encoder.bias": torch.zeros(c.width)}
    aggregators, scalers = ["mean", "min", "max", "std", "sum"], ["identity", "amplification", "attenuation"]
    degrees = torch.bincount(torch.bincount(c.edges[1], minlength=len(c.x)))
    return call(gnn.PNAConv(c.width, c.out, aggregators, scalers, degrees, c.edge_width), weights, c.x, c.edges, c.edge)


def linear(c):
    return call(gnn.Linear(c.width, c.out), {"weight": c["linear.weight"], "bias": c["linear.bias"]}, c.x)


def appnp(c):
    return gnn.APPNP(K=4, alpha=0.2)(linear(c), c.edges, c.weights)


def lightgcn(c):
    # Without a loop of its own, PyG drops what a node with no incoming edge sends. A graph that ranks has no such node.
    degrees = torch.bincount(c.edges[1], minlength=len(c.x)).clamp_min(1).double()
    terms = [c.x]
    for _ in range(3):
        terms.append(gnn.LGConv(normalize=False)(terms[-1], c.edges, degrees[c.edges].prod(0).rsqrt()))
    return torch.stack(terms).mean(0)


def sgc(c):
    return call(gnn.SGConv(c.width, c.out, K=3), c.linear("lin", "linear"), c.x, c.edges, c.weights)


def gcnii(c):
    layer = gnn.GCN2Conv(c.width, alpha=0.1, theta=0.5, layer=3)
    return call(layer, {"weight1": c["weight"]}, c.x, c.x.cos(), c.edges, c.weights)


def cheb(c):
    weights = {f"lins.{k}.weight": weight for k, weight in enumerate(c["weight"])} | {"bias": c["bias"]}
    return call(gnn.ChebConv(c.width, c.out, K=len(c["weight"])), weights, c.x, c.edges, c.weights)


def rgcn(c):
    weights = {"weight": c["weight"].transpose(1, 2).contiguous(), "root": c["self.weight"].T, "bias": c["self.bias"]}
    if c.variant == "bases":
        weights["comp"] = c["mix"]
    layer = gnn.RGCNConv(c.width, c.out, 3, num_bases=2 if c.variant == "bases" else None)
    return call(layer, weights, c.x, c.edges, c.types)


def hgt_weights(c, node_types, edge_types):
    weights = {f"{part}_rel.weight": c["turns"][:, i].transpose(0, 1).flatten(0, 1) for i, part in enumerate("kv")}
    weights |= {f"p_rel.{'__'.join(name)}": c["prior"][i][None] for i, name in enumerate(edge_types)}
    for i, name in enumerate(node_types):
        for part, ending in (("weight", ""), ("bias", "_bias")):
            key, value = c["key_value" + ending][i].chunk(2)
            weights[f"kqv_lin.lins.{name}.{part}"] = torch.cat([key, c["query" + ending][i], value])
            weights[f"out_lin.lins.{name}.{part}"] = c["output" + ending][i]
        weights[f"skip.{name}"] = c["gate"][i] if "gate" in c.leaves else torch.ones(1)
    return weights


def hgt(c):
    edges = {("node", f"r{own}", "node"): c.edges[:, c.types == own] for own in range(3)}
    metadata = ["node"], list(edges)
    return call(gnn.HGTConv(c.width, c.out, metadata, heads=2), hgt_weights(c, *metadata), {"node": c.x}, edges)["node"]


def simple_hgn(c):
    """PyG lacks it, but it is GAT with a residual, whose edge features are the types and one more for loops."""
    is_loop = c.edges[0] == c.edges[1]
    edges = torch.cat([c.edges[:, ~is_loop], torch.arange(len(c.x)).expand(2, -1)], 1)
    types = nn.functional.one_hot(torch.cat([c.types[~is_loop], torch.full([len(c.x)], 3)])).float()
    channels = c.out // 2
    weights = {"lin.weight": c["value.weight"], "res.weight": c["self.weight"], "bias": c["self.bias"]}
    weights |= {"att_dst": c["attention"][0][None], "att_src": c["attention"][1][None]}
    weights["lin_edge.weight"] = c["relation"].T.repeat_interleave(channels, 0)
    weights["att_edge"] = torch.full([1, 2, channels], 1 / channels)
    layer = gnn.GATConv(**heads_of(c), edge_dim=4, add_self_loops=False, negative_slope=0.05, residual=True)
    return call(layer, weights, c.x, edges, types)


def edge_conditioned(c):
    matrices = c["weight"].transpose(1, 2).flatten(1)
    weights = c.linear("nn.0", "edge") | {"nn.2.weight": matrices[1:].T, "nn.2.bias": matrices[0]}
    weights |= {"lin.weight": c["self.weight"], "bias": c["self.bias"]}
    layer = gnn.NNConv(c.width, c.out, mlp(c.edge_width, len(matrices) - 1, c.width * c.out), aggr=c.variant)
    return call(layer, weights, c.x, c.edges, c.edge)


def gps(c):
    local = gnn.GINEConv(mlp(c.out, c.out, c.out), edge_dim=c.edge_width)
    weights = {
        f"conv.{name}": weight for name, weight in (gin_weights(c, "local.") | c.linear("lin", "local.edge")).items()
    }
    weights |= {"attn.in_proj_weight": c["attention.input.weight"], "attn.in_proj_bias": c["attention.input.bias"]}
    weights |= c.linear("attn.out_proj", "attention.output")
    weights |= c.linear("mlp.0", "widen.linear") | c.linear("mlp.3", "narrow.linear")
    for number, branch in enumerate(["local", "attention", "mlp"], 1):
        weights |= c.linear(f"norm{number}" + (".module" if c.variant == "batch" else ""), f"{branch}_norm")
    options = {"norm": "layer_norm", "norm_kwargs": {"mode": "node"}} if c.variant == "layer" else {}
    return call(gnn.GPSConv(c.out, local, heads=2, **options), weights, c.x, c.edges, c.batch, edge_attr=c.edge)


def graph_norm(c):
    return call(gnn.GraphNorm(c.width), {name: c[name] for name in ("weight", "bias", "mean_scale")}, c.x, c.batch)


def attention_readout(c):
    layer = gnn.AttentionalAggregation(nn.Linear(c.width, 1, bias=False))
    return call(layer, c.linear("gate_nn", "gate"), c.x, c.batch)


def set2set(c):
    return call(gnn.Set2Set(c.width, 3), lstm_weights(c, "lstm", "input", "hidden"), c.x, c.batch)


def write_expected(folder, layers):
    for path in sorted(Path(folder).glob("*.case")):
        case = Case(path)
        outputs = layers[case.kind](case)
        gradients = torch.autograd.grad(outputs.sin().sum(), list(case.leaves.values()))
        results = dict(zip(case.leaves, gradients, strict=True)) | {"outputs": outputs}
        save_file(
            {name: tensor.detach().contiguous().clone() for name, tensor in results.items()},
            path.with_suffix(".expected"),
        )


if __name__ == "__main__":
    write_expected(sys.argv[1], globals())
