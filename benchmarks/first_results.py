"""Run graphfit init and then graphfit train, with no edits, on each dataset of docs/accuracy.md, and print a table.

usage: first_results.py GRAPHFIT DATA_DIR [PATH_IN_IT...]

The exit status is 1 if a row misses its bar.
"""

import json
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Row:
    data: str
    metric: str
    bar: float | None  # without one, the yardstick
    seeds: int = 1  # for a small set that has a split of its own


ROWS = [
    Row("temporal/los_speed.csv", "rmse", None),
    Row("debian", "accuracy", 0.76),
    Row("npz/minesweeper.npz", "roc_auc", 0.88),
    Row("ogb/ogbg_molesol", "rmse", 1.15, seeds=3),
    Row("tu/ENZYMES.zip", "accuracy", 0.58),
    Row("planetoid/cora", "accuracy", 0.80, seeds=3),
    Row("files/gml", "accuracy", 0.87),
    Row("ranking/lastfm/data1.txt.gz", "roc_auc", None),
]


def first_result(program: str, data: Path, seeds: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        config = f"{folder}/first.yaml"
        for words in (["init", str(data), "-o", config], ["train", config, f"seed={list(range(seeds))}"]):
            result = subprocess.run([program, *words], cwd=folder, capture_output=True, text=True, check=False)
            if result.returncode != 0:
                sys.exit(f"{data}: {result.stderr[result.stderr.rfind('error:') :]}")
    summary: dict[str, float] = json.loads(result.stdout)
    return summary


def main() -> int:
    program, folder, *names = sys.argv[1:]
    print("| Data | Runs | Test score | 95% interval | Yardstick | Bar | Seconds |\n|---|---|---|---|---|---|---|")
    missed = False
    for row in (row for row in ROWS if row.data in names or not names):
        start = time.monotonic()
        summary = first_result(str(Path(program).resolve()), Path(folder, row.data).resolve(), row.seeds)
        key = f"test_{row.metric}"
        baseline = next(
            name for name in ("last_value", "popularity", "constant") if f"test_{name}_{row.metric}" in summary
        )
        yardstick = summary[f"test_{baseline}_{row.metric}"]
        bar = yardstick if row.bar is None else row.bar
        is_met = summary[key] <= bar if row.metric == "rmse" else summary[key] >= bar
        missed |= not is_met
        cells = [row.data, str(summary.get("runs", 1)), f"{row.metric} {summary[key]:.3f}"]
        cells += [f"{summary[key + '_low']:.3f} to {summary[key + '_high']:.3f}", f"{baseline} {yardstick:.3f}"]
        cells += [f"{bar:.3g}, {'met' if is_met else 'MISSED'}", f"{time.monotonic() - start:.0f}"]
        print("|", " | ".join(cells), "|", flush=True)
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
