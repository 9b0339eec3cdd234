"""Train the configs of the manual's tables of scores and print a table.

usage: accuracy.py GRAPHFIT DATA_DIR [accuracy | sequences | related | ranking | CONFIG_NAME...]

The exit status is 1 if a row misses its bar.
"""

import json
import re
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

CONFIGS = Path(__file__).resolve().parent.parent / "configs"
ERRORS = {"mae", "rmse", "last_value_rmse", "perplexity"}


@dataclass(frozen=True)
class Row:
    config: str
    metrics: tuple[str, ...]
    bar: float | None = None  # for the first metric
    overrides: tuple[str, ...] = ()


def f1_row(task: str, bar: float, *overrides: str) -> Row:
    """One of the three questions about Formula 1's drivers."""
    target = {"dnf": "did_not_finish", "top3": "qualifying", "position": "position"}[task]
    own = [
        f"data.examples.file=../datasets/downloads/related/f1-questions/driver-{task}.csv.gz",
        f"data.target={target}",
    ]
    if task == "position":
        own += ["task=node_regression", "loss=mae", "metrics=mae"]
    return Row("f1_dnf", ("mae" if task == "position" else "roc_auc",), bar, (*own, *overrides))


UNTIL_2010 = "data.history_until=2010-01-01"
WIDE_AND_UNIFORM = ("sampler.fanout=[32, 8]", "sampler.pick=uniform")

TABLES = {
    "accuracy": [
        Row("cora_gcn", ("accuracy",), 0.81),
        Row("citeseer_gcn", ("accuracy",), 0.695),
        Row("pubmed_gcn", ("accuracy",), 0.78),
        Row("cora_gat", ("accuracy",), 0.82),
        Row("cora_appnp", ("accuracy",), 0.825),
        Row("cora_gcnii", ("accuracy",), 0.843),
        Row("nci1_gin", ("accuracy",), 0.785),
        Row("cora_links", ("roc_auc",), 0.90),
        Row("molesol_gine", ("rmse",), 1.20),
    ],
    "sequences": [
        Row("debian_lstm", ("accuracy",), 0.78),
        Row("debian_lstm", ("accuracy",), overrides=("model.layers=[]",)),
        Row("surnames_gru", ("accuracy", "macro_recall"), 0.78, overrides=("memory.budget=64MiB",)),
        Row("surnames_gru", ("accuracy", "macro_recall"), overrides=("memory.budget=64MiB", "sampler=weighted")),
        Row("los_angeles", ("rmse", "last_value_rmse"), 5.1),
        Row("waves_lstm", ("rmse", "last_value_rmse"), overrides=("memory.budget=64MiB",)),
        Row("phrases_gru", ("perplexity",)),
        Row("molesol_smiles", ("perplexity",)),
        Row("molesol_smiles", ("perplexity",), overrides=("model.layers=[]", "data.features=[]", "model.readout=mean")),
    ],
    "related": [
        f1_row("dnf", 0.815),
        f1_row("top3", 0.90),
        f1_row("position", 2.85, "sampler.fanout=8"),
        f1_row("dnf", 0.72, UNTIL_2010, *WIDE_AND_UNIFORM),
        f1_row("top3", 0.75, UNTIL_2010, "sampler.fanout=8"),
        f1_row("position", 4.05, UNTIL_2010, *WIDE_AND_UNIFORM, "model.layers.0.reduce=sum"),
        Row("dblp", ("accuracy", "macro_f1"), 0.93),
    ],
    "ranking": [
        Row("electronics_lightgcn", ("recall_at_20", "ndcg_at_20", "popularity_recall_at_20"), 0.12),
        Row("umls_complex", ("mrr", "hits_at_10"), 0.92),
        Row("wn18rr_complex", ("mrr", "hits_at_10"), 0.44),
        Row("college_links", ("average_precision", "repeats_average_precision"), 0.88),
    ],
    "pretrained": [
        Row("debian_minilm", ("accuracy",)),
        Row("debian_minilm", ("accuracy",), overrides=("model.layers.0.type=linear", "model.layers.1.type=linear")),
    ],
}


def train(program: str, data: Path, row: Row) -> tuple[dict[str, float], list[float]]:
    """The summary, and the training loss of each epoch of the last run."""
    with tempfile.TemporaryDirectory() as folder:
        config = Path(folder, "config.yaml")
        config.write_text((CONFIGS / f"{row.config}.yaml").read_text().replace("../datasets/downloads", str(data)))
        overrides = [own.replace("../datasets/downloads", str(data)) for own in row.overrides]
        command = [program, "train", str(config), f"output={folder}/run", *overrides]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        sys.exit(f"{row.config}: {result.stderr[result.stderr.rfind('error:') :]}")
    last_run = result.stderr[result.stderr.rfind("epoch 1/") :]
    return json.loads(result.stdout), [float(loss) for loss in re.findall(r"train_loss (\S+)", last_run)]


def show(metric: str, score: float) -> str:
    return f"{score:.4g}" if metric in ERRORS else f"{100 * score:.1f}"


def main() -> int:
    program, data, *names = sys.argv[1:]
    rows = []
    for name in names or ["accuracy"]:
        named = TABLES.get(name) or [row for table in TABLES.values() for row in table if row.config == name]
        rows += named or sys.exit(f"There is no row {name}. The tables are {' and '.join(TABLES)}.")

    print("| Config | Runs | Test | Bar | Training loss | Peak, MiB | Seconds |\n|---|---|---|---|---|---|---|")
    missed = False
    for row in rows:
        start = time.monotonic()
        summary, losses = train(program, Path(data).resolve(), row)
        scores = []
        for metric in row.metrics:
            spread = summary.get(f"test_{metric}_std")
            scores.append(f"{metric} {show(metric, summary[f'test_{metric}'])}")
            scores[-1] += "" if spread is None else f" ± {show(metric, spread)}"
        verdict = ""
        if row.bar is not None:
            score = summary[f"test_{row.metrics[0]}"]
            is_met = score <= row.bar if row.metrics[0] in ERRORS else score >= row.bar
            missed |= not is_met
            verdict = f"{show(row.metrics[0], row.bar)}, {'met' if is_met else 'MISSED'}"
        cells = [" ".join([row.config, *row.overrides]), str(summary.get("runs", 1)), ", ".join(scores), verdict]
        cells += [f"{losses[0]:.3g} to {losses[-1]:.3g}", f"{summary['peak_bytes'] / 2**20:.0f}"]
        print("|", " | ".join(cells), f"| {time.monotonic() - start:.0f} |", flush=True)
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
