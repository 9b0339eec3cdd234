"""Train the configs of docs/accuracy.md and print its table. The exit status is 1 if a row misses its bar.

usage: accuracy.py GRAPHFIT DATA_DIR [CONFIG_NAME...]
"""

import json
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

CONFIGS = Path(__file__).resolve().parent.parent / "configs"


@dataclass(frozen=True)
class Row:
    config: str
    data: str
    metric: str
    bar: float
    folds: str = ""

    @property
    def is_error(self) -> bool:
        return self.metric == "rmse"

    def show(self, score: float) -> str:
        return f"{score:.3f}" if self.is_error else f"{100 * score:.1f}"


ROWS = [
    Row("cora_gcn", "planetoid/cora", "accuracy", 0.81),
    Row("citeseer_gcn", "planetoid/citeseer", "accuracy", 0.695),
    Row("pubmed_gcn", "planetoid/pubmed", "accuracy", 0.78),
    Row("cora_gat", "planetoid/cora", "accuracy", 0.82),
    Row("cora_appnp", "planetoid/cora", "accuracy", 0.825),
    Row("cora_gcnii", "planetoid/cora", "accuracy", 0.843),
    Row("nci1_gin", "tu/NCI1.zip", "accuracy", 0.785, folds="tu/NCI1_splits.json"),
    Row("cora_links", "planetoid/cora", "roc_auc", 0.90),
    Row("molesol_gine", "ogb/ogbg_molesol", "rmse", 1.20),
]


def train(program: str, data: Path, row: Row) -> dict[str, float]:
    overrides = [f"data.path={data / row.data}"] + ([f"data.split.file={data / row.folds}"] if row.folds else [])
    with tempfile.TemporaryDirectory() as output:
        command = [program, "train", str(CONFIGS / f"{row.config}.yaml"), f"output={output}", *overrides]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        sys.exit(f"{row.config}: {result.stderr.splitlines()[-1]}")
    summary: dict[str, float] = json.loads(result.stdout)
    return summary


def main() -> int:
    program, data, *names = sys.argv[1:]
    if unknown := set(names) - {row.config for row in ROWS}:
        sys.exit(f"There is no row {', '.join(sorted(unknown))}. The rows: {', '.join(row.config for row in ROWS)}.")
    print("| Config | Runs | Metric | Test | Deviation | Bar | Met | Seconds |\n|---|---|---|---|---|---|---|---|")
    missed = False
    for row in ROWS:
        if names and row.config not in names:
            continue
        start = time.monotonic()
        summary = train(program, Path(data), row)
        score = summary[f"test_{row.metric}"]
        is_met = score <= row.bar if row.is_error else score >= row.bar
        missed |= not is_met
        figures = [row.show(value) for value in (score, summary[f"test_{row.metric}_std"], row.bar)]
        cells = [row.config, summary["runs"], row.metric, *figures, "yes" if is_met else "no"]
        print("|", " | ".join(map(str, cells)), f"| {time.monotonic() - start:.0f} |", flush=True)
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
