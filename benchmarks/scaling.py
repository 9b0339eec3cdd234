"""Sum SpMM beside DGL's, and how the workloads scale with edges.

build/python benchmarks/scaling.py build DATA_DIR
"""

import json
import statistics
import subprocess
from pathlib import Path

from compare import WORKLOADS, run_peer
from measure import run_with_data, train
from workloads import inputs


def output_of(*command: object) -> bytes:
    return subprocess.run([str(word) for word in command], capture_output=True, check=True).stdout


def sums(programs: Path, data: Path) -> None:
    ours = json.loads(output_of(programs / "benchmark_spmm", "--benchmark_format=json", data))["benchmarks"]
    theirs = run_peer("dgl:dgl:tuned", "spmm", data)
    for own, (width, dgl) in zip(ours, theirs.items(), strict=True):
        times = own["graphfit_ms"], own["libtorch_ms"], dgl
        cells = [f"{ms:.3g}" for ms in times] + [f"{ms / times[0]:.1f}" for ms in times[1:]]
        print("|", " | ".join([data.stem, width, *cells]), "|", flush=True)


def epoch_of(programs: Path, workload: str, data: Path, epochs: int = 4) -> tuple[float, float]:
    """Seconds, and the peak in MiB."""
    config = WORKLOADS / f"{workload}.yaml"
    lines, _ = train(str(programs / "graphfit"), config, f"data.path={data}", f"train.epochs={epochs}")
    return statistics.median(line["train_seconds"] for line in lines[1:]), lines[-1]["peak_bytes"] / 2**20


def edges(programs: Path, small: Path, large: Path) -> None:
    for name in "large-gcn", "large-gat", "sampled-sage":
        before, after = (epoch_of(programs, name, data, 3) for data in (small, large))
        print(f"{name}: ten times the graph takes {after[0] / before[0]:.1f}x the time, ", end="")
        print(f"{after[1] / before[1]:.1f}x the memory", flush=True)


def main(programs: Path, data: Path, scratch: Path) -> None:
    power_law, larger = scratch / "power-law.npz", scratch / "larger.npz"
    inputs.power_law().save(power_law)
    inputs.power_law(10).save(larger)
    print("| Graph | Width | graphfit, ms | LibTorch, ms | DGL, ms | Over LibTorch | Over DGL |")
    for graph in data / "debian", power_law:
        sums(programs, graph)
    edges(programs, power_law, larger)


if __name__ == "__main__":
    run_with_data(main, __doc__)
