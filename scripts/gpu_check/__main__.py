"""Run every check that needs a GPU, the most important first, and print a row as each ends.

scripts/gpu-check starts this. With --device cpu the same checks rehearse on the CPU, on less data.
"""

import argparse
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import torch

from .correctness import sanitizer, tests
from .host import Host, OutOfTime, Row
from .memory import budget, second_process
from .ops import attention, spmm
from .speed import kernels, sweep, workloads
from .wrapped import wrapped

Check = Callable[[Host], Iterator[Row]]
CHECKS: list[Check] = [tests, budget, second_process, wrapped, workloads, kernels, spmm, attention, sweep, sanitizer]


def rows_of(check: Check, host: Host) -> Iterator[Row]:
    try:
        yield from check(host)
    except OutOfTime:
        yield check.__name__, "NO TIME", f"run it with --only {check.__name__}"
    except Exception as error:  # the other checks still count
        yield check.__name__, "FAIL", str(error)
    torch.cuda.empty_cache()


def run(host: Host, checks: list[Check]) -> bool:
    """Whether every row ran and none failed."""
    doctor = host.result("graphfit", "doctor", "--json")
    if torch.__version__.split("+")[0] != doctor["libtorch"]:
        sys.exit(f"graphfit was built with LibTorch {doctor['libtorch']}, but this Python has {torch.__version__}.")
    if host.device == "cuda" and not doctor["cuda"]["usable"]:
        sys.exit(f"No GPU can be used: {doctor['cuda']['reason']}. To rehearse, pass --device cpu.")

    print(host.memory().get("model", "a rehearsal on the CPU"), "with LibTorch", doctor["libtorch"], flush=True)
    outcomes = set()
    for check in checks:
        for name, outcome, figures in rows_of(check, host):
            print(f"{name:<34}{outcome:<10}{figures}", flush=True)
            outcomes.add(outcome)
    return outcomes.isdisjoint({"FAIL", "NO TIME"})


def main() -> int:
    start = time.monotonic()
    parser = argparse.ArgumentParser("gpu-check", description=__doc__)
    parser.add_argument("--programs", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--only", nargs="+", choices=[check.__name__ for check in CHECKS], help="these checks alone")
    parser.add_argument("--sweep", nargs="+", default=[], metavar="NAME=VALUE,...", help="the tunings to try")
    parser.add_argument("--seconds", type=int, default=510, help="when to stop (default: %(default)s)")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        host = Host(arguments.programs, arguments.device, Path(scratch), start + arguments.seconds, arguments.sweep)
        try:
            is_green = run(host, [check for check in CHECKS if not arguments.only or check.__name__ in arguments.only])
        finally:
            host.generator.kill()
            host.generator.wait()
    print(f"{time.monotonic() - start:.0f} s in all")
    return 0 if is_green else 1


if __name__ == "__main__":
    sys.exit(main())
