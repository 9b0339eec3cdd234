"""Time dd-gin with layer norm on one rank and on two, with one thread each, in turns.

usage: ranks.py GRAPHFIT DD_ZIP
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

CONFIG = Path(__file__).resolve().parent / "workloads/dd-gin.yaml"


def epoch_seconds(program: str, data: str, ranks: int) -> float:
    with tempfile.TemporaryDirectory() as run:
        command = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-n", str(ranks), program]
        command += ["train", str(CONFIG), f"data.path={data}", "model.norm=layer", f"output={run}"]
        subprocess.run(command, env=os.environ | {"OMP_NUM_THREADS": "1"}, capture_output=True, check=True)
        lines = Path(run, "metrics.jsonl").read_text().splitlines()
    return statistics.median(float(json.loads(line)["train_seconds"]) for line in lines[1:])


def main() -> None:
    program, data = sys.argv[1:]
    rounds = [[epoch_seconds(program, data, ranks) for ranks in (1, 2)] for _ in range(3)]
    for one, two in rounds:
        print(f"an epoch takes {one:.3f} s on one rank and {two:.3f} s on two: {one / two:.2f}x")
    print(f"median: {statistics.median(one / two for one, two in rounds):.2f}x")


if __name__ == "__main__":
    main()
