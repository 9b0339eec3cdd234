"""bfloat16 beside float32, in turns. It needs NumPy.

build/python benchmarks/precision.py build DATA_DIR
"""

import statistics
from pathlib import Path

from compare import TABLE, run_graphfit, save_inputs
from measure import run_with_data, watch

ROUNDS = 3
PRECISIONS = "float32", "bfloat16"


def main(programs: Path, data: Path, scratch: Path) -> None:
    paths = save_inputs(data, scratch)
    idle_mib = watch([str(programs / "graphfit"), "list"]).anonymous_mib
    print("| Workload | float32, ms | bfloat16, ms | Speed-up | float32, MiB | bfloat16, MiB |")
    for name in TABLE:
        rounds = [
            [run_graphfit(programs, name, paths[name], idle_mib, f"train.precision={own}") for own in PRECISIONS]
            for _ in range(ROUNDS)
        ]
        ms, mib = (
            [statistics.median(run[key] for run in runs) for runs in zip(*rounds, strict=True)] for key in ("ms", "mib")
        )
        print(f"| {name} | {ms[0]:.4g} | {ms[1]:.4g} | {ms[0] / ms[1]:.2f} | {mib[0]:.0f} | {mib[1]:.0f} |", flush=True)


if __name__ == "__main__":
    run_with_data(main, __doc__)
