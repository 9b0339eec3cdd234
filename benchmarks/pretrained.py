"""Pretrained encoders: the speed of encoding beside transformers, and mBERT fine-tuned within a budget.

build/python benchmarks/pretrained.py build speed DEBIAN_DIR
build/python benchmarks/pretrained.py build memory
"""

import csv
import gzip
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from measure import watch

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
MBERT = "google-bert/bert-base-multilingual-cased"


def transformers_seconds(name: str, texts: list[str], rounds_of_ours: list[float], ours: list[str]) -> list[float]:
    """Each round runs graphfit and then transformers at its best: no gradients, and batches of similar lengths."""
    import torch
    from transformers import AutoModel, AutoTokenizer

    tokenizer, model = AutoTokenizer.from_pretrained(name), AutoModel.from_pretrained(name).eval()

    def encode(batch_tokens: int) -> float:
        start = time.perf_counter()
        left = sorted(tokenizer(texts, truncation=True, max_length=256)["input_ids"], key=len, reverse=True)
        with torch.inference_mode():
            while left:
                count = max(batch_tokens // len(left[0]), 1)
                batch, left = tokenizer.pad({"input_ids": left[:count]}, return_tensors="pt"), left[count:]
                mask = batch["attention_mask"].unsqueeze(2)
                (model(**batch).last_hidden_state * mask).sum(1).div(mask.sum(1))
        return time.perf_counter() - start

    best_batch = min((512, 2048), key=encode)
    seconds = []
    for _ in range(3):
        with tempfile.TemporaryDirectory() as cache:
            result = subprocess.run(ours, env=os.environ | {"GRAPHFIT_CACHE": cache}, capture_output=True, check=True)
        rounds_of_ours.append(json.loads(result.stdout)["seconds"])
        seconds.append(encode(best_batch))
    return seconds


def speed(programs: Path, debian: Path) -> None:
    with gzip.open(debian / "nodes.csv.gz", "rt") as nodes:
        lines = sorted({row["description"] for row in csv.DictReader(nodes)} - {""})
    random.Random(0).shuffle(lines)
    pages = [" ".join(lines[start : start + 25]) for start in range(0, 25 * 128, 25)]
    print("| Model | Texts | graphfit, s | transformers, s | Ratio |\n|---|---|---|---|---|")
    for name, texts, kind in ((MINILM, lines[:2000], "lines"), (MINILM, pages, "pages"), (MBERT, pages[:16], "pages")):
        with tempfile.NamedTemporaryFile("w") as file:
            file.write("\n".join(texts))
            file.flush()
            ours: list[float] = []
            theirs = transformers_seconds(name, texts, ours, [str(programs / "benchmark_encoding"), name, file.name])
        mine, other = statistics.median(ours), statistics.median(theirs)
        print(f"| {name} | {len(texts)} {kind} | {mine:.2f} | {other:.2f} | {other / mine:.2f}x |", flush=True)


def write_threads(folder: Path) -> None:
    """Graphs of 4 long texts: 12 to train on, which are three steps of 16 texts, and 1 clean one."""
    draw = random.Random(0)
    words = ["graph", "Speicher", "réseau", "данные", "学习", "modelo", "budget", "текст"]
    nodes, edges = ["graph,id,text,split,label,label_pseudo"], ["graph,source,target"]
    for graph in range(13):
        for node in range(4):
            text, split = " ".join(draw.choices(words, k=600)), "train" if graph < 12 else "val"
            nodes.append(f"{graph},{node},{text},{split},{draw.choice('ab')},{draw.choice('ab')}")
            edges.append(f"{graph},{node},{(node + 1) % 4}")
    (folder / "nodes.csv").write_text("\n".join(nodes))
    (folder / "edges.csv").write_text("\n".join(edges))
    encoder = f"{{type: pretrained, model: {MBERT}, input: text, train: all}}"
    (folder / "job.yaml").write_text(
        "data: {path: ., features: []}\ntask: node_classification\nbatch: {size: 4}\ntrain: {epochs: 1}\n"
        f"model: {{encoder: {encoder}, layers: [{{type: sage, width: 128}}]}}\n"
    )


def memory(programs: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        write_threads(Path(folder))
        job = f"{folder}/job.yaml"
        for command, budget in ((["graphfit", "train"], "4GiB"), (["example_noisy_labels"], "6GiB")):
            watched = watch(
                [str(programs / command[0]), *command[1:], job, f"memory.budget={budget}", f"output={folder}/run"]
            )
            print(watched.output, watched, flush=True)


if __name__ == "__main__":
    if sys.argv[2:] == ["memory"]:
        memory(Path(sys.argv[1]))
    elif sys.argv[2:3] == ["speed"] and len(sys.argv) == 4:
        speed(Path(sys.argv[1]), Path(sys.argv[3]))
    else:
        sys.exit(__doc__)
