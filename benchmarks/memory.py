"""Check the memory promises from outside the process, on any config of a collection of graphs.

usage: memory.py PROGRAM CONFIG [key=value ...]

It removes the config's caps on counts, so that only the budget limits packs. It prints one line for each promise, and
exits with 1 if any is broken. Run it on an otherwise idle machine: one check compares times.
"""

import csv
import json
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

MIB = 2**20


def anonymous_peak(command: list[str]) -> tuple[int, int]:
    """The exit status, and the most anonymous memory seen by polling every millisecond."""
    peak = 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            for line in Path(f"/proc/{process.pid}/status").read_text().splitlines():
                if line.startswith("RssAnon:"):
                    peak = max(peak, int(line.split()[1]) * 1024)
            time.sleep(0.001)
    return process.returncode, peak


@dataclass
class Run:
    status: int
    anonymous_bytes: int
    epochs: list[dict[str, Any]]
    packs: list[dict[str, int]]

    def total(self, key: str) -> int:
        return sum(epoch[key] for epoch in self.epochs)

    def peak(self) -> int:
        return max(int(epoch["peak_bytes"]) for epoch in self.epochs)


@dataclass
class Job:
    program: str
    arguments: list[str]

    @staticmethod
    def from_command_line(words: list[str]) -> "Job":
        return Job(words[0], [*words[1:], "device=cpu", "batch.max_nodes=null", "batch.max_edges=null"])

    def plan(self, *overrides: str) -> dict[str, Any]:
        command = [self.program, "plan", *self.arguments, *overrides, "--json"]
        return dict(json.loads(subprocess.run(command, capture_output=True, check=True).stdout))

    def train(self, budget: int | str, epochs: int, *overrides: str, watch: bool = True) -> Run:
        with tempfile.TemporaryDirectory() as folder:
            settings = [f"memory.budget={budget}", f"train.epochs={epochs}", "memory.trace=true", f"output={folder}"]
            command = [self.program, "train", *self.arguments, *settings, *overrides]
            if watch:
                status, anonymous = anonymous_peak(command)
            else:  # polling takes processor time
                status, anonymous = subprocess.run(command, capture_output=True, check=False).returncode, 0

            def lines(name: str) -> list[str]:
                return Path(folder, name).read_text().splitlines() if Path(folder, name).exists() else []

            packs = [{key: int(value) for key, value in row.items()} for row in csv.DictReader(lines("memory.csv"))]
            return Run(status, anonymous, [json.loads(line) for line in lines("metrics.jsonl")], packs)


def report(holds: bool, text: str) -> bool:
    print("ok    " if holds else "BROKEN", text, flush=True)
    return holds


def check_budget(run: Run, budget: int, idle: int, name: str) -> bool:
    if run.status != 0:
        return report(False, f"{name}: exit status {run.status}")
    errors = sorted(abs(pack["predicted_bytes"] / pack["measured_bytes"] - 1) for pack in run.packs)
    error, retries = errors[len(errors) * 99 // 100], run.total("retries")
    return report(
        run.peak() <= budget
        and run.anonymous_bytes <= idle + budget + 64 * MIB
        and error <= 0.05
        and retries < run.total("steps") / 100,
        f"{name} ({budget / MIB:.1f} MiB): peak_bytes {run.peak() / MIB:.1f} MiB, "
        f"anonymous {(run.anonymous_bytes - idle) / MIB:.1f} MiB above idle, "
        f"99% of {len(errors)} packs predicted within {error:.2%}, {retries} retries in {run.total('steps')} steps",
    )


def check_minimum(job: Job, minimum: int) -> list[bool]:
    refused = job.train(minimum * 9 // 10, 1)
    results = [report(refused.status == 3 and not refused.packs, f"90% of the minimum: exit status {refused.status}")]
    # Every training graph once, so that the largest one cannot be missed.
    fails, runs = minimum // 2, minimum
    while runs - fails > minimum // 100:
        middle = (fails + runs) // 2
        if job.train(middle, 1, "memory.check=false", "sampler=shuffle", watch=False).status == 0:
            runs = middle
        else:
            fails = middle
    text = f"the minimum is {minimum / runs:.2f}x the smallest budget that runs unchecked"
    return [*results, report(minimum <= 1.25 * runs, text)]


def check_fill(job: Job, budget: int) -> bool:
    room = job.plan(f"memory.budget={budget}", "batch.size=fill")["room_bytes"]
    share = statistics.median(pack["measured_bytes"] for pack in job.train(budget, 2, "batch.size=fill").packs) / room
    return report(share >= 0.8, f"size: fill at {budget / MIB:.1f} MiB: the median pack uses {share:.0%} of the room")


def check_time(job: Job, minimum: int) -> bool:
    uncapped = job.train("auto", 4, watch=False).peak()
    budget = max(uncapped // 4, minimum)
    seconds: dict[int | str, list[float]] = {"auto": [], budget: []}
    for _ in range(3):
        for setting, times in seconds.items():
            times += [epoch["train_seconds"] for epoch in job.train(setting, 4, watch=False).epochs]
    ratio = statistics.median(seconds[budget]) / statistics.median(seconds["auto"])
    return report(
        ratio <= 1.15, f"{budget / MIB:.1f} MiB takes {ratio:.2f}x the time of {uncapped / MIB:.0f} MiB uncapped"
    )


def main() -> int:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    job = Job.from_command_line(sys.argv[1:])
    idle = anonymous_peak([job.program, "doctor"])[1]
    minimum = job.plan()["min_budget_bytes"]
    print(f"idle {idle / MIB:.1f} MiB, minimum budget {minimum / MIB:.1f} MiB")

    long_run = job.train(minimum, 30)
    if not check_budget(long_run, minimum, idle, "the minimum"):
        return 1
    growth = long_run.epochs[29]["rss_bytes"] / long_run.epochs[2]["rss_bytes"] - 1
    results = [report(abs(growth) <= 0.03, f"resident memory changes by {growth:+.2%} from epoch 3 to 30")]
    results += [check_budget(job.train(n * minimum, 5), n * minimum, idle, f"{n}x the minimum") for n in (2, 8)]
    results += [*check_minimum(job, minimum), check_fill(job, minimum), check_time(job, minimum)]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
