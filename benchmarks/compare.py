"""graphfit beside PyTorch Geometric and DGL, in turns. It needs NumPy, and micromamba to install those.

build/python benchmarks/compare.py build DATA_DIR [WORKLOAD...] [--rounds 3]

DATA_DIR has npz/cora.npz, tu/NCI1.zip, tu/DD.zip and debian/. docs/performance.md explains the table.
"""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from measure import train, watch
from workloads import inputs

WORKLOADS = Path(__file__).parent / "workloads"
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "graphfit-peers"
ENVIRONMENTS = {
    "new": "pytorch=2.13.0=cpu_mkl* pytorch_geometric",
    "pyg": "pytorch=2.7.1=cpu_mkl* pytorch_geometric pyg-lib pytorch_sparse pytorch_scatter",
    "dgl": "pytorch=2.3.1=cpu_mkl* dgl=2.3.0 torchdata=0.7.1",
}
# glibc then keeps and reuses huge pages, which makes the others several times faster and larger.
TUNED = "glibc.malloc.hugetlb=1:glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold=100000000000"


@dataclass
class Workload:
    data: str
    peers: str  # environment:library:allocator, for those that have been the fastest or the leanest
    gigaflops: float  # of an epoch's dense products
    gigabytes: float  # that its sparse products gather, and that its tensors of rows take to write and read once


TABLE = {
    "cora-gcn": Workload("cora.npz", "dgl:dgl:tuned new:pyg:tuned", 0.005, 0.012),
    "large-gcn": Workload("power-law.npz", "dgl:dgl:tuned dgl:dgl:stock", 99, 11),
    "large-gat": Workload("power-law.npz", "new:pyg:tuned dgl:dgl:tuned dgl:dgl:stock", 16, 8.7),
    "sampled-sage": Workload("power-law.npz", "dgl:dgl:tuned pyg:pyg:stock", 215, 18),
    "nci1-gin": Workload("tu/NCI1.zip", "new:pyg:stock new:pyg:tuned dgl:dgl:tuned", 28, 0.44),
    "dd-gin": Workload("tu/DD.zip", "pyg:pyg-sparse:tuned dgl:dgl:tuned pyg:pyg-sparse:stock", 82, 1.5),
    "debian-lstm": Workload("debian", "new:pyg:tuned dgl:dgl:tuned dgl:dgl:stock", 190, 1.6),
}


def save_inputs(data: Path, scratch: Path) -> dict[str, Path]:
    """Each workload's data, of which some is written to `scratch`."""
    inputs.power_law().save(scratch / "power-law.npz")
    inputs.cora(data / "npz/cora.npz").save(scratch / "cora.npz")
    return {name: (scratch if own.data.endswith(".npz") else data) / own.data for name, own in TABLE.items()}


def run_peer(peer: str, workload: str, data: Path) -> dict[str, float]:
    environment, library, allocator = peer.split(":")
    python = CACHE / environment / "bin/python"
    if not python.exists():
        create = ["micromamba", "create", "-qy", "-p", str(CACHE / environment), "-c", "conda-forge", "python=3.11"]
        subprocess.run(create + ENVIRONMENTS[environment].split(), check=True)
    variables = {"GLIBC_TUNABLES": TUNED if allocator == "tuned" else "", "DGLBACKEND": "pytorch", "PYTHONPATH": ""}
    command = [str(python), "-B", "-W", "ignore", str(WORKLOADS / "peers.py"), library, workload, str(data)]
    output = subprocess.run(command, env=os.environ | variables, stdout=subprocess.PIPE, check=True).stdout
    figures: dict[str, float] = json.loads(output.splitlines()[-1])
    return figures


def run_graphfit(programs: Path, workload: str, data: Path, idle_mib: float, *overrides: str) -> dict[str, float]:
    epochs, watched = train(str(programs / "graphfit"), WORKLOADS / f"{workload}.yaml", f"data.path={data}", *overrides)
    return {
        "ms": 1e3 * statistics.median(epoch["train_seconds"] for epoch in epochs[1:]),
        "mib": watched.anonymous_mib - idle_mib,
        "steps": epochs[0]["steps"],
        "parameters": json.loads(watched.output[watched.output.rindex("{") :])["parameters"],
    }


def compare(programs: Path, name: str, data: Path, rounds: int, idle_mib: float) -> float:
    """Prints a row, and returns its speed-up."""
    workload = TABLE[name]
    runs: dict[str, list[dict[str, float]]] = {who: [] for who in ["graphfit", *workload.peers.split()]}
    rates = []
    for _ in range(rounds):
        rates.append(json.loads(subprocess.check_output([programs / "benchmark_machine"])))
        for who, own in runs.items():
            own.append(run_graphfit(programs, name, data, idle_mib) if who == "graphfit" else run_peer(who, name, data))
    theirs = {who: {key: statistics.median(run[key] for run in own) for key in own[0]} for who, own in runs.items()}
    ours = theirs.pop("graphfit")
    fastest = min(theirs, key=lambda who: theirs[who]["ms"])
    other = theirs[fastest]
    floor = 1e3 * statistics.median(
        workload.gigaflops / own["gigaflops"] + workload.gigabytes / own["gigabytes"] for own in rates
    )
    cells = [name, f"{ours['ms']:.4g}", f"{other['ms']:.4g} ({fastest.partition(':')[2]})"]
    cells += [f"{other['ms'] / ours['ms']:.1f}", f"{floor:.4g}", f"{ours['ms'] / floor:.2f}", f"{ours['mib']:.0f}"]
    cells += [f"{min(peer['mib'] for peer in theirs.values()):.0f}"]
    cells += [f"{ours[key]:.0f} / {other[key]:.0f}" for key in ("parameters", "steps")]
    print("| " + " | ".join(cells) + " |", flush=True)
    return other["ms"] / ours["ms"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("programs", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("workloads", nargs="*", default=list(TABLE))
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    idle_mib = watch([str(arguments.programs / "graphfit"), "list"]).anonymous_mib
    print(
        "| Workload | graphfit, ms | Fastest other, ms | Speed-up | Floor, ms | Over the floor | graphfit, MiB ", end=""
    )
    print("| Leanest other, MiB | Parameters | Steps |\n" + 10 * "|---" + "|")
    with tempfile.TemporaryDirectory() as scratch:
        paths = save_inputs(arguments.data.resolve(), Path(scratch))
        speed_ups = [
            compare(arguments.programs, name, paths[name], arguments.rounds, idle_mib) for name in arguments.workloads
        ]
    print(f"\ngeometric mean {statistics.geometric_mean(speed_ups):.2f}")


if __name__ == "__main__":
    main()
