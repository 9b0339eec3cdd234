"""Runs programs, and watches their memory from outside."""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Watched:
    seconds: float
    anonymous_mib: float  # the most that the process held, idle memory included
    output: str

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s and {self.anonymous_mib:.0f} MiB of anonymous memory"


def watch(command: list[str]) -> Watched:
    start, peak = time.perf_counter(), 0
    with tempfile.TemporaryFile("w+") as log:
        with subprocess.Popen(command, stdout=log, stderr=log) as process:
            while process.poll() is None:
                status = Path(f"/proc/{process.pid}/status").read_text()
                peak = max(peak, int(status.partition("RssAnon:")[2].partition("kB")[0] or 0))
                time.sleep(0.02)
        log.seek(0)
        if process.returncode != 0:
            sys.exit(log.read())
        return Watched(time.perf_counter() - start, peak / 1024, log.read())


def train(program: str, config: Path, *overrides: str) -> tuple[list[dict[str, float]], Watched]:
    """With the metrics of each epoch."""
    with tempfile.TemporaryDirectory() as run:
        watched = watch([program, "train", str(config), f"output={run}", *overrides])
        return [json.loads(line) for line in Path(run, "metrics.jsonl").read_text().splitlines()], watched


def run_with_data(main: Callable[[Path, Path, Path], None], usage: str | None) -> None:
    """Calls `main` with the command line's folders of programs and of data, and a temporary one."""
    if len(sys.argv) != 3:
        sys.exit(usage)
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]), Path(sys.argv[2]).resolve(), Path(folder))
