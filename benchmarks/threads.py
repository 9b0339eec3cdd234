"""What a second thread gains, and what threads lose on a busy machine. It is for two cores, and needs NumPy.

build/python benchmarks/threads.py build DATA_DIR
"""

import json
import os
import statistics
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from compare import TABLE, WORKLOADS, save_inputs
from measure import run_with_data, train

QUICKSTART = Path(__file__).parent.parent / "configs/quickstart.yaml"
ROUNDS = 3

Timer = Callable[[], float]


def epoch_seconds(programs: Path, config: Path, *overrides: str) -> float:
    epochs, _ = train(str(programs / "graphfit"), config, *overrides)
    return statistics.median(epoch["train_seconds"] for epoch in epochs[1:])


def product_seconds(programs: Path) -> float:
    return 1 / float(json.loads(subprocess.check_output([programs / "benchmark_machine"]))["gigaflops"])


def over_one_thread(timer: Timer, counts: list[int]) -> list[float]:
    """The time on each count of threads, divided by that on one thread in the same round."""
    rounds = []
    for _ in range(ROUNDS):
        times = []
        for count in 1, *counts:
            os.environ["OMP_NUM_THREADS"] = str(count)
            times.append(timer())
        rounds.append([time / times[0] for time in times[1:]])
    return [statistics.median(ratios) for ratios in zip(*rounds, strict=True)]


@contextmanager
def busy_processes(count: int) -> Iterator[None]:
    processes = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(count)]
    try:
        yield
    finally:
        for process in processes:
            process.kill()
            process.wait()


def main(programs: Path, data: Path, scratch: Path) -> None:
    paths = save_inputs(data, scratch)

    def workload(name: str, epochs: int) -> Timer:
        return partial(
            epoch_seconds, programs, WORKLOADS / f"{name}.yaml", f"data.path={paths[name]}", f"train.epochs={epochs}"
        )

    print("| Workload | Two threads over one |")
    timers: dict[str, Timer] = {"the dense product": partial(product_seconds, programs)}
    timers |= {name: workload(name, 8 if name == "nci1-gin" else 3) for name in TABLE if name != "cora-gcn"}
    for name, timer in timers.items():
        print(f"| {name} | {1 / over_one_thread(timer, [2])[0]:.2f} |", flush=True)

    print("\n| Job | Busy processes | Time on 2 threads over that on 1 | On 8 threads |")
    quickstart = partial(epoch_seconds, programs, QUICKSTART, "train.epochs=6")
    for name, timer in ("quickstart", quickstart), ("dd-gin", workload("dd-gin", 3)):
        for busy in 0, 1, 3:
            with busy_processes(busy):
                two, eight = over_one_thread(timer, [2, 8])
            print(f"| {name} | {busy} | {two:.2f} | {eight:.2f} |", flush=True)


if __name__ == "__main__":
    run_with_data(main, __doc__)
