"""Kill runs at random moments, resume them, and compare their results with an undisturbed run's, bit for bit.

usage: crash_check.py GRAPHFIT KILLS [RANKS]

Some kills wait for a checkpoint to be half written. SIGINT and SIGTERM are tried too. With RANKS, one rank is killed.
"""

import json
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

# Steps are split, so the packs and what the budget has learnt matter too.
CONFIG = """
device: cpu
data: {generate: {type: mixing, graphs: 240, max_nodes: 400}}
task: graph_classification
model: {layers: [{type: gin, width: 32, repeat: 2}], norm: batch, dropout: 0.2}
sampler: weighted
memory: {budget: 2MiB, trace: true}
train: {epochs: 6, warmup: 1, schedule: {type: plateau, patience: 1}}
checkpoint: {seconds: 0.02}
"""
TIMINGS = ("train_seconds", "rss_bytes", "peak_bytes")


class Run:
    def __init__(self, command: list[str], folder: Path) -> None:
        self.folder = folder
        self.command = [*command, f"output={folder}", "--resume"]
        self.log = folder.with_suffix(".log")

    def start(self) -> subprocess.Popen[bytes]:
        with self.log.open("w") as log:
            return subprocess.Popen(self.command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)

    def finish(self) -> tuple[bytes, list[dict[str, float]]]:
        require(self.start().wait() == 0, self.log.read_text())
        lines = [json.loads(line) for line in (self.folder / "metrics.jsonl").read_text().splitlines()]
        epochs = [{key: value for key, value in line.items() if key not in TIMINGS} for line in lines]
        checkpoint = (self.folder / "checkpoint.safetensors").read_bytes()
        last_tensors = checkpoint[8 + int.from_bytes(checkpoint[:8], "little") :]
        return (self.folder / "weights.safetensors").read_bytes() + last_tensors, epochs

    def has_begun(self) -> bool:
        return "budget" in self.log.read_text()

    def is_saving(self) -> bool:
        return (self.folder / "checkpoint.safetensors.partial").exists()


def require(holds: bool, message: str) -> None:
    if not holds:
        sys.exit(f"FAILED: {message}")


def wait_until(process: subprocess.Popen[bytes], condition: Callable[[], bool]) -> None:
    while process.poll() is None and not condition():
        time.sleep(0.0001)


def victim_of(process: subprocess.Popen[bytes], has_ranks: bool, chance: random.Random) -> int:
    children = Path(f"/proc/{process.pid}/task/{process.pid}/children")
    return int(chance.choice(children.read_text().split() or [str(process.pid)])) if has_ranks else process.pid


def disturb(run: Run, how: signal.Signals, seconds: float, has_ranks: bool, chance: random.Random) -> bool:
    """Returns whether the run was still going."""
    process = run.start()
    wait_until(process, run.has_begun if chance.random() < 0.8 or has_ranks or how != signal.SIGKILL else lambda: True)
    time.sleep(seconds)
    if how == signal.SIGKILL and chance.random() < 0.4:
        wait_until(process, run.is_saving)
    try:
        if process.poll() is None:
            os.kill(victim_of(process, has_ranks, chance), how)
    except (ProcessLookupError, FileNotFoundError):
        pass
    status = process.wait(timeout=30)
    text = run.log.read_text()
    if how != signal.SIGKILL and "the best was" not in text:
        require(status == 1 and "Go on with --resume" in text, f"{how.name} gave status {status}: {text}")
    return status != 0 and "the best was" not in text


def main() -> None:
    program, kills, ranks = sys.argv[1], int(sys.argv[2]), sys.argv[3:]
    launcher = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", *ranks] if ranks else []
    chance = random.Random(0)
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "job.yaml").write_text(CONFIG)
        command = [*launcher, program, "train", f"{scratch}/job.yaml"]
        expected = Run(command, Path(scratch, "undisturbed")).finish()
        lines = Path(scratch, "undisturbed/metrics.jsonl").read_text().splitlines()
        seconds = sum(json.loads(line)["train_seconds"] for line in lines)
        require(all(epoch["packs"] > epoch["steps"] for epoch in expected[1]), "no step was split")

        waiting = [signal.SIGTERM, signal.SIGINT] + [signal.SIGKILL] * kills
        runs = in_writes = 0
        while waiting:
            runs += 1
            run = Run(command, Path(scratch, f"run-{runs}"))
            while waiting and disturb(run, waiting[0], chance.uniform(0.01, seconds / 4), bool(ranks), chance):
                in_writes += waiting.pop(0) == signal.SIGKILL and run.is_saving()
            require(run.finish() == expected, f"run {runs} differs from the undisturbed one")
    print(f"{kills} kills, {in_writes} of them within a checkpoint's write, over {runs} runs: all equal bit for bit")


if __name__ == "__main__":
    main()
