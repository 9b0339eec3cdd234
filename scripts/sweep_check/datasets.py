"""Made-up data of very uneven size, with a target for every task, and a tiny pretrained model."""

import json
import math
import random
import string
import struct
import zipfile
from collections.abc import Iterable, Sequence
from pathlib import Path

TARGETS = ["kind", "yes_a", "yes_b", "amount", "chance"]
WORDS = [consonant + vowel + end for consonant in "bdkmst" for vowel in "aeiou" for end in ("", "n", "ra")]


def write_table(path: Path, header: list[str], rows: Iterable[Sequence[object]]) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(",".join(map(str, row)) + "\n" for row in [header, *rows]))


def uneven(chance: random.Random, low: int, high: int) -> int:
    return int(low * (high / low) ** (chance.random() ** 2))


def write_graphs(folder: Path, sizes: list[int], chance: random.Random, has_sequences: bool = True) -> None:
    """Node 0 of each graph is a hub. A single size makes a lone graph."""

    def number() -> float:
        return round(chance.gauss(0, 1), 3)

    def text(longest: int) -> str:
        return " ".join(chance.choices(WORDS, k=uneven(chance, 1, longest)))

    def targets() -> list[object]:
        return [chance.choice("pqr"), chance.randrange(2), chance.randrange(2), number(), chance.randint(1, 5)]

    def sequences() -> list[object]:
        pulse = " ".join(str(number()) for _ in range(uneven(chance, 2, 16)))
        return [text(24), pulse, text(5)] if has_sequences else []

    def named(level: str) -> list[str]:
        return [f"{level}_{target}" for target in TARGETS]

    nodes: list[list[object]] = []
    edges: list[list[object]] = []
    for graph, size in enumerate(sizes):
        for node in range(size):
            nodes.append([graph, node, number(), number(), chance.choice(["red", "tan"]), *targets(), *sequences()])
        pairs = {(node, 0) for node in range(1, size, 3)} | {(node, (node + 1) % size) for node in range(size)}
        pairs |= {(chance.randrange(size), chance.randrange(size)) for _ in range(size)}
        for pair in sorted(pairs):
            edges.append([graph, *pair, chance.randint(1, 9) / 4, chance.choice("uv"), number(), *targets()])

    first = 0 if len(sizes) > 1 else 1
    of_nodes = ["graph", "id", "x", "y", "colour", *named("node"), *["text", "pulse", "node_phrase"] * has_sequences]
    of_edges = ["graph", "source", "target", "weight", "type", "length", *named("edge")]
    write_table(folder / "nodes.csv", of_nodes[first:], [row[first:] for row in nodes])
    write_table(folder / "edges.csv", of_edges[first:], [row[first:] for row in edges])
    if len(sizes) > 1:
        rows = [[graph, *targets(), text(8)] for graph in range(len(sizes))]
        write_table(folder / "graphs.csv", ["graph", *named("graph"), "graph_phrase"], rows)


def write_series(folder: Path, chance: random.Random) -> None:
    roads = [f"road{road}" for road in range(12)]
    speeds = [[round(math.sin(step / 5 + road) + chance.random(), 3) for road in range(12)] for step in range(120)]
    write_table(folder / "speeds.csv", roads, speeds)
    write_table(folder / "roads.csv", ["source", "target"], list(zip(roads, roads[1:], strict=False)))


def write_links(folder: Path, chance: random.Random) -> None:
    """Pairs and triples, whose first targets are far more popular than the rest."""
    pairs = sorted({(chance.randrange(300), uneven(chance, 1, 200)) for _ in range(2000)})
    write_table(folder / "pairs.csv", ["user", "item"], pairs)
    triples = [(head, chance.choice("uvw"), tail) for head, tail in pairs]
    write_table(folder / "triples.csv", ["head", "relation", "tail"], triples)


def write_sparse(path: Path, chance: random.Random) -> None:
    """Bags of words that would take 23 MiB if they were dense."""
    nodes, words, words_each = 1500, 4000, 10
    bags = [word for _ in range(nodes) for word in sorted(chance.sample(range(words), words_each))]
    arrays = {
        "adj_shape": [nodes, nodes],
        "adj_indptr": list(range(nodes + 1)),
        "adj_indices": [chance.randrange(nodes) for _ in range(nodes)],
        "attr_shape": [nodes, words],
        "attr_indptr": list(range(0, len(bags) + 1, words_each)),
        "attr_indices": bags,
        "attr_data": [1] * len(bags),
        "labels": [chance.randrange(3) for _ in range(nodes)],
    }
    with zipfile.ZipFile(path, "w") as archive:
        for name, values in arrays.items():
            header = repr({"descr": "<i8", "fortran_order": False, "shape": (len(values),)}).ljust(117) + "\n"
            body = struct.pack(f"<H118s{len(values)}q", len(header), header.encode(), *values)
            archive.writestr(name + ".npy", b"\x93NUMPY\x01\x00" + body)


def write_bert(folder: Path, chance: random.Random) -> None:
    width, positions = 16, 128
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", *WORDS[::2]]
    vocabulary += [prefix + letter for letter in string.ascii_lowercase for prefix in ("", "##")]
    tables = {"word": len(vocabulary), "position": positions, "token_type": 2}
    shapes = {f"embeddings.{name}_embeddings.weight": [rows, width] for name, rows in tables.items()}
    maps = {"embeddings.LayerNorm": [width]}
    for layer in ("encoder.layer.0.", "encoder.layer.1."):
        for part in ("self.query", "self.key", "self.value", "output.dense"):
            maps[f"{layer}attention.{part}"] = [width, width]
        maps |= {f"{layer}intermediate.dense": [2 * width, width], f"{layer}output.dense": [width, 2 * width]}
        maps |= {f"{layer}attention.output.LayerNorm": [width], f"{layer}output.LayerNorm": [width]}
    for name, shape in maps.items():
        shapes |= {name + ".weight": shape, name + ".bias": shape[:1]}

    index, values = {}, b""
    for name, shape in shapes.items():
        count = math.prod(shape)
        index[name] = {"dtype": "F32", "shape": shape, "data_offsets": [len(values), len(values) + 4 * count]}
        values += struct.pack(f"<{count}f", *(chance.gauss(0, 0.2) for _ in range(count)))
    header = json.dumps(index).encode()
    header += b" " * (-len(header) % 8)
    sizes = {"vocab_size": len(vocabulary), "hidden_size": width, "intermediate_size": 2 * width}
    sizes |= {"num_hidden_layers": 2, "num_attention_heads": 2, "max_position_embeddings": positions}
    folder.mkdir()
    (folder / "model.safetensors").write_bytes(struct.pack("<Q", len(header)) + header + values)
    (folder / "config.json").write_text(json.dumps({"model_type": "bert", **sizes}))
    (folder / "vocab.txt").write_text("\n".join(vocabulary) + "\n")


def write_all(folder: Path) -> None:
    chance = random.Random(0)
    write_graphs(folder / "collection", [400, *(uneven(chance, 4, 60) for _ in range(39))], chance)
    write_graphs(folder / "lone", [600], chance)
    write_graphs(folder / "unconverted", [3000], chance, has_sequences=False)
    write_series(folder / "series", chance)
    write_sparse(folder / "sparse.npz", chance)
    write_bert(folder / "bert", chance)
    write_links(folder / "links", chance)
