"""Draws jobs. Many combinations make no sense, and it is left to `graphfit plan` to say which."""

import random
from dataclasses import dataclass, field

from sweep_check.catalogue import Catalogue, Setting

KINDS = ["task", "layer", "encoder", "readout", "sampler", "optimizer", "schedule", "transform", "loss", "metric"]
CHOICES = {
    "norm": ["none", "layer", "graph", "batch"],
    "precision": ["float32", "float64", "bfloat16", "tf32"],
    "way": ["packs", "caps", "stream", "skip", "fill"],
    "device": ["cpu", "simulated"],
}
# Keys that suit few jobs, and the kind of part that each takes. One that is refused is left out.
EXTRAS = {"loss": "loss", "metrics": "metric", "data.transforms": "transform"}
# By the end of a task's name. A task that ends otherwise gets any of them.
TARGETS = {
    "classification": ["kind"],
    "multilabel": ["yes_a", "yes_b"],
    "regression": ["amount"],
    "sequence": ["phrase"],
}

# The tasks that rank, and their files.
RANKINGS = {"recommendation": "links/pairs.csv", "triple_completion": "links/triples.csv"}

# Which tasks a part suits, by the ends of their names. It only saves time: a part that is not here is tried with all.
SUITS = {
    ("classification",): {"cross_entropy"},
    ("multilabel", "prediction", *RANKINGS): {"bce", "hits", "mrr"},
    ("classification", "multilabel", "prediction", *RANKINGS): {"recall"},
    tuple(RANKINGS): {"bpr", "softmax", "ndcg"},
    ("classification", "multilabel", "prediction"): {
        *("focal", "accuracy", "macro_f1", "macro_recall", "precision", "f1", "roc_auc", "average_precision")
    },
    ("regression", "forecasting"): {"mse", "mae", "huber", "rmse"},
    ("sequence",): {"token_cross_entropy", "perplexity", "token_accuracy", "exact_match"},
    ("contrastive",): {"contrastive"},
}


@dataclass
class Job:
    config: Setting
    choices: dict[str, str]
    extras: dict[str, Setting] = field(default_factory=dict)

    def parts(self) -> set[tuple[str, str]]:
        model = self.config["model"]
        used = [(kind, self.config[kind]) for kind in ("task", "sampler", "optimizer")]
        used += [("layer", layer) for layer in model["layers"]] + [("schedule", self.config["train"]["schedule"])]
        used += [(kind, model[kind]) for kind in ("encoder", "readout") if kind in model]
        used += [(EXTRAS[key], part) for key, part in self.extras.items()]
        return {(kind, part["type"]) for kind, part in used} | set(self.choices.items())


def every_part(catalogue: Catalogue) -> set[tuple[str, str]]:
    options = {kind: catalogue.names(kind) for kind in KINDS} | CHOICES
    return {(kind, name) for kind, names in options.items() for name in names}


def draw_data(task: str, chance: random.Random) -> Setting:
    if task == "forecasting":
        return {"path": "series/speeds.csv", "adjacency": "series/roads.csv", "window": 8, "horizon": 2}
    if task in RANKINGS:
        return {
            "path": RANKINGS[task],
            "negatives": chance.choice([1, 4]),
            "negatives_from": chance.choice(["uniform", "popularity", "step"]),
            "hide_step_links": chance.random() < 0.25,
        }
    if task == "node_classification" and chance.random() < 0.25:
        return {"path": "sparse.npz"}
    level = next((level for level in ("node", "edge", "graph") if task.startswith(level)), None)
    paths = (
        ["lone"] * 2
        + ["converted"] * (not task.endswith("sequence"))
        + ["collection"] * 2 * (task != "link_prediction")
    )
    path = "collection" if level == "graph" or task == "contrastive" else chance.choice(paths)
    targets = TARGETS.get(task.rpartition("_")[2]) or chance.choice(list(TARGETS.values()))
    data = {
        "path": path,
        "features": ["x", "y", "colour", "length", "weight", "type"],
        "undirected": chance.random() < 0.5,
    }
    return data | ({"target": [f"{level}_{target}" for target in targets]} if level else {})


def draw_encoder(catalogue: Catalogue, reads_windows: bool, chance: random.Random) -> Setting:
    encoder = catalogue.draw("encoder", chance)
    if catalogue.has_option("encoder", encoder["type"], "model"):
        return encoder | {"model": "bert", "input": "text", "train": chance.choice(["none", 1, "all"])}
    inputs: list[Setting] = [
        {"input": "text", "word_dropout": 0.1},
        {"input": "text", "tokens": "chars"},
        {"input": "text", "tokenizer": "bert"},
        {"input": "pulse", "tokens": "numbers"},
    ]
    return encoder | {"width": chance.choice([8, 16])} | ({} if reads_windows else chance.choice(inputs))


def draw_model(catalogue: Catalogue, task: str, data: Setting, precision: str, chance: random.Random) -> Setting:
    # Only rows of 128 or more are kept in bfloat16.
    width = chance.choice([8, 32, 128, 128] if precision == "bfloat16" else [8, 16, 32, 64])
    layers = [catalogue.draw("layer", chance) | {"width": width} for _ in range(chance.choice([1, 2, 2, 3]))]
    for layer in layers:
        if layer["type"] == "sage":
            layer["reduce"] = chance.choice(["mean", "sum", "max", "lstm"])
    model: Setting = {"layers": layers}
    rare: Setting = {"dropout": 0.2, "input_dropout": 0.1, "residual": True, "virtual_node": True, "embedding": width}
    rare |= {"jumping_knowledge": chance.choice(["concat", "max", "sum"]), "edge_embedding": 8}
    model |= {key: value for key, value in rare.items() if chance.random() < 0.2}
    if "window" in data or (data["path"] in ("collection", "lone") and chance.random() < 0.35):
        model["encoder"] = draw_encoder(catalogue, "window" in data, chance)
    if task in RANKINGS:
        model["score"] = chance.choice(["dot", "distmult", "complex", "rotate"])
        model["layers"] = chance.choice([layers, []])
    if task.startswith("graph"):
        model["readout"] = catalogue.draw("readout", chance)
    if task.endswith("sequence"):
        model["decoder"] = {"width": 16, "max_length": 8}
    return model


def draw_sampler(catalogue: Catalogue, task: str, data: Setting, chance: random.Random) -> Setting:
    sampler = catalogue.draw("sampler", chance)
    is_one_graph = data["path"] != "collection" and "window" not in data
    if catalogue.has_option("sampler", sampler["type"], "fanout"):
        return sampler | {"fanout": chance.choice([2, 5, -1])} if is_one_graph else {"type": "shuffle"}
    if catalogue.has_option("sampler", sampler["type"], "weights") and "features" in data:
        level = "graph" if not is_one_graph else "node" if task.startswith("node") else "edge"
        return sampler | {"weights": f"{level}_chance"}
    return sampler


def draw_extras(catalogue: Catalogue, task: str, chance: random.Random) -> dict[str, Setting]:
    unsuited = {name for ends, names in SUITS.items() if not task.endswith(ends) for name in names}
    extras = {
        key: catalogue.draw(kind, chance, without=unsuited)
        for key, kind in EXTRAS.items()
        if chance.random() < 0.4 and not unsuited.issuperset(catalogue.names(kind))
    }
    if task in RANKINGS and "metrics" in extras and catalogue.has_option("metric", extras["metrics"]["type"], "k"):
        extras["metrics"]["k"] = 10
    return extras


def draw_job(catalogue: Catalogue, task: Setting, chance: random.Random) -> Job:
    choices = {kind: chance.choice(names) for kind, names in CHOICES.items()}
    data = draw_data(task["type"], chance)
    optimizer: Setting = catalogue.draw("optimizer", chance) | {"lr": 1e-4}
    most_nodes = 1500 if data["path"] == "converted" else 450  # above the hub's edges
    batches: dict[str, Setting] = {
        "packs": {},
        "caps": {"max_nodes": most_nodes},
        "stream": {"oversize": "stream"},
        "skip": {"oversize": "skip", "max_nodes": most_nodes - 100},
        "fill": {"size": "fill", "max_nodes": most_nodes},
    }
    config = {
        "seed": chance.randrange(100),
        "device": "cpu" if choices["device"] == "cpu" else "cuda",
        "data": data,
        "task": task,
        "model": draw_model(catalogue, task["type"], data, choices["precision"], chance) | {"norm": choices["norm"]},
        "sampler": draw_sampler(catalogue, task["type"], data, chance),
        "batch": batches[choices["way"]],
        "optimizer": optimizer | ({"momentum": 0.9} if optimizer.get("nesterov") else {}),
        "train": {"epochs": 2, "precision": choices["precision"], "schedule": catalogue.draw("schedule", chance)},
    }
    if task["type"] in RANKINGS and chance.random() < 0.5:
        config["loss"] = {"type": "softmax", "over": "negatives"}
    return Job(config, choices, draw_extras(catalogue, task["type"], chance))
